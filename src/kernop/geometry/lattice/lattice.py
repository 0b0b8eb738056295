"""Evenly spaced nodes, each named by one integer key."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from jaxtyping import Float, Int

Points = Float[np.ndarray, "point dim"]
Indices = Int[np.ndarray, "*point dim"]
Keys = Int[np.ndarray, "*point"]

# In spacings. A point this near a lattice line lies on it, also after storage in float32.
SNAP = 1e-3


@cache
def cell_corners(dim: int) -> Int[np.ndarray, "corner dim"]:
    return np.array(list(np.ndindex(*[2] * dim)))


def corner_weights(fractions: Points) -> Float[np.ndarray, "point corner"]:
    """The multilinear weights of `cell_corners`, for points so far across their cell."""
    weights = np.ones((1, len(fractions)), fractions.dtype)
    for t in fractions.T:
        weights = (weights[:, None] * np.stack([1 - t, t])).reshape(2 * len(weights), -1)
    return np.ascontiguousarray(weights.T)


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

    @property
    def step(self) -> float:
        """One length for the spacing: its geometric mean."""
        return float(np.prod(self.spacing) ** (1 / self.dim))

    def coordinates(self, points: Points) -> Points:
        """Positions in spacings from the origin."""
        return (points - self.origin) / self.spacing

    def locate(self, points: Points) -> tuple[Keys, Points]:
        """The key of each point's cell, and how far across it the point lies.

        A point beyond the lattice gets the last cell, and a fraction outside 0 to 1.
        """
        keys = np.zeros(len(points), np.int64)
        fractions = np.empty((self.dim, len(points)), np.float32)
        for axis, count in enumerate(self.counts):
            u = (points[:, axis] - self.origin[axis]) / self.spacing[axis]
            nearest = np.rint(u)
            u = np.where(np.abs(u - nearest) < SNAP, nearest, u)
            cell = np.floor(u) if self.periodic[axis] else np.floor(u).clip(0, count - 2)
            fractions[axis] = u - cell
            keys = keys * count + (cell % count if self.periodic[axis] else cell).astype(np.int64)
        return keys, fractions.T

    def nearest(self, points: Points) -> Keys:
        indices = np.rint(self.coordinates(points)).astype(np.int64)
        modes: tuple = tuple("wrap" if periodic else "clip" for periodic in self.periodic)
        return np.ravel_multi_index(tuple(indices.T), self.counts, modes)

    def indices(self, keys: Keys) -> Indices:
        return np.stack(np.unravel_index(keys, self.counts), axis=-1)

    def positions(self, keys: Keys) -> Points:
        return self.indices(keys) * self.spacing + self.origin

    def around(self, indices: Indices, offsets: Indices) -> Int[np.ndarray, "point offset"]:
        """The keys at each offset from each index; negative past the end of the lattice."""
        keys = np.zeros((len(indices), len(offsets)), np.int64)
        for axis, count in enumerate(self.counts):
            moved = indices[:, axis, None] + offsets[:, axis]
            if self.periodic[axis]:
                moved %= count
            keys = np.where((moved < 0) | (moved >= count) | (keys < 0), -1, keys * count + moved)
        return keys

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
        before, after = np.ceil(margins / self.spacing).astype(int) * ~np.array(self.periodic)
        origin, counts = self.origin - before * self.spacing, before + after + self.counts
        return replace(self, origin=tuple(origin.tolist()), counts=tuple(counts.tolist()))
