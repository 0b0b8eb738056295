"""Cells of any type, which a domain sees through the simplices that they split into."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int


class Split(NamedTuple):
    """Simplices over a mesh's own points. Each cell is the parent of at least one.

    A cell's measure is the sum of its simplices' times their `factors`, which are negative where a
    simplex lies outside a cell that is not convex, and make up for the bulge of a curved one.
    """

    simplices: Int[np.ndarray, "simplex corner"]
    parents: Int[np.ndarray, " simplex"]
    factors: Float[np.ndarray, " simplex"] | None = None


class Tiling(ABC):
    """`count` cells of dimension `dim`. On equal points, equal `arrays` mean equal cells."""

    count: int
    dim: int
    arrays: tuple[np.ndarray, ...]

    @abstractmethod
    def split(self) -> Split: ...


class Simplices(Tiling):
    def __init__(self, simplices: Int[np.ndarray, "cell corner"]) -> None:
        self.count, self.dim, self.arrays = len(simplices), simplices.shape[1] - 1, (simplices,)

    def split(self) -> Split:
        return Split(self.arrays[0], np.arange(self.count))
