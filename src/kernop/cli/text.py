"""Printing. Names and paths appear as they were typed: no markup, and no breaks within a line."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any


def say(text: str = "") -> None:
    print(_printable(text))


def complain(text: str) -> None:
    print(_printable(f"kernop: {text}"), file=sys.stderr)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [
        [f"{x:.4g}" if isinstance(x, float) else str(x) for x in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def say_json(result: Any) -> None:
    print(json.dumps(_finite(result), indent=2))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity; they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _printable(text: str) -> str:
    """Show the control characters in a name, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
