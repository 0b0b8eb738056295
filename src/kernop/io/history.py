"""The history of a training run, as JSON lines."""

import json
from pathlib import Path

from kernop.errors import KernopError
from kernop.io.atomic import replacing

History = list[dict[str, float]]
KEYS = "step", "epoch", "seconds", "loss", "learning_rate"


def write_history(path: Path, history: History) -> None:
    with replacing(path) as temporary:
        temporary.write_text("".join(json.dumps(line) + "\n" for line in history))


def read_history(path: Path) -> History:
    try:
        lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return [
            {key: float(line[key]) for key in {*KEYS, *line} & {*KEYS, "validation"}}
            for line in lines
        ]
    except (ValueError, KeyError, TypeError):
        raise KernopError(
            f"{path} is no history of a run. Give the .history.jsonl beside a model."
        ) from None
