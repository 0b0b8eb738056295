"""What reading asks of each file, and what the file gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Grid, Sample
from kernop.io.arrayfile import quoted
from kernop.io.options import ReadOptions
from kernop.io.pool import DomainPool
from kernop.io.steps import Step


class FileSample(Sample):
    """A sample that knows its file, and why arrays of that file were `skipped`.

    From an array file it has the arrays of `geometry`, and from meshes or tables its `steps`.
    """

    path: Path
    skipped: Mapping[str, str]
    geometry: Mapping[str, np.ndarray] | None = None
    steps: Sequence[Step] = ()

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.skipped and name not in self.fields:
            raise refusal(self.name, name, self.skipped[name], list(self.fields))
        return super().__getitem__(name)


@dataclass(frozen=True)
class Request:
    """What to take from each file.

    Attributes:
        options: The user's, which must fit the file.
        kept: A model's, which yield to the file.
        fields: The arrays that must be read, or None for all that fit.
        optional: Arrays to read as well where a file has them.
        guides: The arrays that may give the grid where `fields` do not, or None for any.
        grid: The grid of a file that has only parameters.
        lenient: Skip the arrays with values that are not finite, which are otherwise refused.
        elsewhere: A sentence on the names that a table of parameters offers.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    kept: ReadOptions = field(default_factory=ReadOptions)
    fields: Sequence[str] | None = None
    optional: Sequence[str] = ()
    guides: Sequence[str] | None = None
    stride: int = 1
    grid: Grid | None = None
    lenient: bool = False
    elsewhere: str = ""
    pool: DomainPool = field(default_factory=DomainPool)

    @cached_property
    def settled(self) -> ReadOptions:
        return self.options.over(self.kept)


@dataclass(frozen=True)
class Part:
    """The samples of one file, or of a numbered series that begins with it.

    `stem` is its name without the ending, and without the number if it is such a series.
    `files` are all that it is read from.
    """

    path: Path
    stem: str
    count: int
    load: Callable[[int], FileSample]
    files: tuple[Path, ...]


def refusal(where: str, name: str, reason: str, rest: list[str]) -> KernopError:
    listed = f" The other arrays are {quoted(rest)}." if rest else ""
    return KernopError(f'{where}: "{name}" {reason}{listed}')
