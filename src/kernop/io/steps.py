"""A mesh or a table at one time, and what it holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kernop.geometry import Field
from kernop.geometry.sample import Place
from kernop.geometry.tiling import Tiling


@dataclass(frozen=True)
class Snapshot:
    """The arrays of each place, and the reasons for those left out.

    With `any_case`, a name that is asked for may differ from the file's in letter case.
    """

    points: np.ndarray
    tiling: Tiling | None
    fields: dict[Place, dict[str, Field]]
    skipped: dict[str, str] = field(default_factory=dict)
    any_case: bool = False


@dataclass(frozen=True)
class Step:
    """`content()` reads the whole of it, and `summary` makes a Snapshot of that.

    In a series it has a `time`. `others` are the further files that it is read from.
    """

    path: Path
    content: Callable[[], Any]
    summary: Callable[[Any, "Step"], Snapshot]
    time: float | None = None
    others: tuple[Path, ...] = ()

    @property
    def label(self) -> str:
        return str(self.path) if self.time is None else f"{self.path}, time {self.time:g}"

    def snapshot(self) -> Snapshot:
        return self.summary(self.content(), self)
