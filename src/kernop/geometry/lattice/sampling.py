"""Values between a domain's points."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csc_array, csr_array
from scipy.spatial import KDTree

from kernop.geometry.domain import Domain
from kernop.geometry.lattice.lattice import Lattice, Points
from kernop.geometry.lattice.level import Level, sparse_rows
from kernop.geometry.periodic import displacements, wrapped


class Fit(NamedTuple):
    shares: Float[np.ndarray, " pair"]
    centres: Points  # each target's mean offset
    blurs: Points  # the fit's error along each axis, for a field with second derivative 1


def linear_fit(
    targets: Int[np.ndarray, " pair"],
    weights: Float[np.ndarray, " pair"],
    offsets: Float[np.ndarray, "pair dim"],
    count: int,
) -> Fit:
    """Each pair's share in the value, at its target, of a weighted least-squares plane.

    Offsets run from the target to the point, and are of order 1. A ridge, which grows as the
    points lie to one side, turns a plane that they do not pin down into their mean.
    """
    pairs, dim = offsets.shape
    shares = (weights / np.bincount(targets, weights, count)[targets]).astype(np.float32)
    mean = csc_array((shares, targets, np.arange(pairs + 1, dtype=targets.dtype)), (count, pairs))
    centres = mean @ offsets
    spreads = (offsets - centres.take(targets, axis=0)).T
    covariances = np.array([[mean @ (a * b) for a in spreads] for b in spreads]).T
    ridges = 0.002 + 0.05 * np.vecdot(centres, centres) ** 2
    slopes = np.linalg.solve(covariances + ridges[:, None, None] * np.eye(dim), centres[..., None])
    tilts = sum(
        s.astype(np.float32)[targets] * a for s, a in zip(slopes.T[0], spreads, strict=True)
    )
    blurs = (covariances.diagonal(axis1=1, axis2=2) - centres**2) / 2
    return Fit(shares * (1 - tilts), centres, blurs)


class Sampler:
    """Interpolates: multilinear on a grid, else by a plane through the nearest points."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def at(self, points: Points) -> csr_array:
        """The matrix from values on the domain to values at `points`."""
        domain = self.domain
        if self._grid is not None:
            return self._grid.fading(points)
        count = min(len(self._used), 2 * domain.dim + 2)
        distances, nearest = self.nearest(points, count)
        scales = np.maximum(distances[:, -1:], 1e-100)
        offsets = displacements(domain.points[nearest], points[:, None], domain.period)
        offsets = (offsets / scales[..., None]).reshape(nearest.size, -1).astype(np.float32)
        weights = 1 / ((distances / scales) ** 2 + 1e-12)
        targets = np.repeat(np.arange(len(points)), count)
        shares = linear_fit(targets, weights.ravel(), offsets, len(points)).shares
        return sparse_rows(shares.reshape(nearest.shape), nearest, len(domain))

    def cubic(self, points: Points) -> csr_array:
        """As `at`, of fourth order. For grids alone."""
        assert self._grid is not None
        return self._grid.cubic(points)

    def nearest(self, points: Points, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the numbers of the `count` nearest of the domain's points."""
        workers = -1 if len(points) > 20_000 else 1
        ranks = list(range(1, count + 1))
        distances, found = self._tree.query(self._boxed(points), ranks, workers=workers)
        return distances, self._used[found]

    @cached_property
    def _grid(self) -> Level | None:
        grid, size = self.domain.grid, len(self.domain)
        if grid is None or min(grid.shape) < 2:
            return None
        closes = tuple(np.isclose(grid.spacing * grid.shape, self.domain.period, atol=0).tolist())
        lattice = Lattice(tuple(self.domain.points[0]), tuple(grid.spacing), grid.shape, closes)
        return Level(lattice, np.arange(size), np.ones(size))

    @cached_property
    def _used(self) -> Int[np.ndarray, " point"]:
        """A mesh's points that lie in no cell say nothing of its fields."""
        domain = self.domain
        return np.flatnonzero(domain.weights) if domain.cell_count else np.arange(len(domain))

    @cached_property
    def _tree(self) -> KDTree:
        period = self.domain.period
        box = period * (1 + 1e-12) if period.any() else None
        return KDTree(self._boxed(self.domain.points[self._used]), boxsize=box, balanced_tree=False)

    def _boxed(self, points: Points) -> Points:
        return wrapped(points, self.domain.period)
