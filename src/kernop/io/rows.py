"""Arrays that stay in their file until a sample is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rows:
    """Stands for an array of this `shape`, of which `row(i)` reads entry i of the first axis."""

    shape: tuple[int, ...]
    row: Callable[[int], np.ndarray]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int) -> np.ndarray:
        return self.row(index)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.row, range(len(self)))


def mapped(
    values: np.ndarray | Rows, change: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray | Rows:
    """`change` takes any number of rows. It is applied now to an array, and later to `Rows`."""
    if isinstance(values, np.ndarray):
        return change(values)
    shape = change(np.empty((0, *values.shape[1:]))).shape[1:]
    return Rows((len(values), *shape), lambda index: change(values[index][None])[0])
