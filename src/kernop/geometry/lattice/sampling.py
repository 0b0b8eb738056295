"""Values between a domain's points."""

from functools import cached_property

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from kernop.geometry.domain import Domain
from kernop.geometry.lattice.lattice import Lattice, Points
from kernop.geometry.lattice.level import Level
from kernop.geometry.lattice.planes import linear_fit
from kernop.geometry.periodic import displacements, wrapped
from kernop.geometry.simplices import padded
from kernop.geometry.sparse import sparse_rows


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
        offsets = padded(offsets / scales[..., None]).reshape(-1, 3).astype(np.float32)
        weights = 1 / ((distances / scales) ** 2 + 1e-12)
        targets = np.repeat(np.arange(len(points), dtype=np.int32), count)
        shares = linear_fit(targets, weights.ravel(), offsets, len(points), points.shape[1]).shares
        return sparse_rows(shares.reshape(nearest.shape), nearest, len(domain))

    def cubic(self, points: Points) -> csr_array:
        """As `at`, of fourth order. For grids alone."""
        assert self._grid is not None
        return self._grid.cubic(points)

    def nearest(self, points: Points, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the numbers of the `count` nearest of the domain's points."""
        workers = -1 if len(points) > 20_000 else 1
        ranks = list(range(1, count + 1))
        tree = self.domain.derived("tree", self._tree)
        distances, found = tree.query(self._boxed(points), ranks, workers=workers)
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

    def _tree(self) -> KDTree:
        period = self.domain.period
        box = period * (1 + 1e-12) if period.any() else None
        return KDTree(self._boxed(self.domain.points[self._used]), boxsize=box, balanced_tree=False)

    def _boxed(self, points: Points) -> Points:
        return wrapped(points, self.domain.period)
