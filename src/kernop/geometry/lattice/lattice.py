"""Evenly spaced nodes, each named by one integer key."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.keys import Keys
from kernop.geometry.lattice import loops

Points = Float[np.ndarray, "point dim"]
Indices = Int[np.ndarray, "*point dim"]


@cache
def cell_corners(dim: int) -> Int[np.ndarray, "corner dim"]:
    return np.array(list(np.ndindex(*[2] * dim)))


@dataclass(frozen=True)
class Lattice:
    """Nodes at origin + index · spacing. A periodic axis closes after its `counts` nodes."""

    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    counts: tuple[int, ...]
    periodic: tuple[bool, ...]

    @property
    def dim(self) -> int:
        return len(self.counts)

    @cached_property
    def step(self) -> float:
        """One length for the spacing: its geometric mean."""
        return float(np.prod(self.spacing) ** (1 / self.dim))

    @cached_property
    def _axes(self) -> Float[np.ndarray, "dim 4"]:
        return np.array([self.origin, self.spacing, self.counts, self.periodic], float).T.copy()

    def locate(self, points: Points) -> tuple[Int[np.ndarray, "point corner"], Points]:
        """The keys of the `cell_corners` of each point's cell, and how far across it it lies.

        A point beyond the lattice gets the last cell, and a fraction outside 0 to 1.
        """
        return loops.locate(self._axes, np.ascontiguousarray(points, float))

    def nearest(self, points: Points) -> Keys:
        return loops.nearest(self._axes, np.ascontiguousarray(points, float))

    def indices(self, keys: Keys) -> Indices:
        return np.stack(np.unravel_index(keys, self.counts), axis=-1)

    def positions(self, keys: Keys) -> Points:
        return self.indices(keys) * self.spacing + self.origin

    def around(self, indices: Indices, offsets: Indices) -> Int[np.ndarray, "point offset"]:
        """The keys at each offset from each index; negative past the end of the lattice."""
        return loops.around(self._axes, indices, offsets)

    def coarser(self) -> Self:
        """Twice the spacing about the same centre, along each axis that has nodes to spare."""
        origin, spacing, counts = list(self.origin), list(self.spacing), list(self.counts)
        for axis, count in enumerate(self.counts):
            if count > 2:
                counts[axis] = (count + 1) // 2
                origin[axis] += spacing[axis] / 2 * (count % 2 == 0)
                spacing[axis] *= count / counts[axis] if self.periodic[axis] else 2
        return replace(self, origin=tuple(origin), spacing=tuple(spacing), counts=tuple(counts))

    def finer(self) -> Self:
        """Half the spacing: node i of this lattice is node 2i of that one."""
        counts = (2 * n - (not p) for n, p in zip(self.counts, self.periodic, strict=True))
        return replace(self, spacing=tuple(h / 2 for h in self.spacing), counts=tuple(counts))

    def widened(self, margins: Float[np.ndarray, "2 dim"]) -> Self:
        """With whole cells added, enough for these lengths before and after each axis."""
        if not margins.any():
            return self
        before, after = np.ceil(margins / self.spacing).astype(int) * ~np.array(self.periodic)
        origin, counts = self.origin - before * self.spacing, before + after + self.counts
        return replace(self, origin=tuple(origin.tolist()), counts=tuple(counts.tolist()))
