"""A discretised domain: points with their quadrature weights."""

import hashlib
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from kernop.errors import KernopError
from kernop.geometry.checks import checked_cells, checked_period, checked_points, checked_weights
from kernop.geometry.cloud import Cloud
from kernop.geometry.grid import Grid
from kernop.geometry.simplices import cell_corners, corner_sums, longest_edges, simplex_measures


class Domain:
    """A grid, a simplex mesh or bare points, in 1 to 3 dimensions.

    `weights` and `dim` follow from the cells, or else from the points, unless they are given.
    `period` is one length, or one for each axis with 0 for none. Derived values are computed on
    first use and kept, so a domain's arrays must not be changed.
    """

    def __init__(
        self,
        points: ArrayLike,
        cells: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        period: ArrayLike | None = None,
        dim: int | None = None,
    ) -> None:
        self.points = checked_points(points)
        count, axes = self.points.shape
        self.cells = None if cells is None else checked_cells(cells, count, axes)
        self.grid: Grid | None = None
        self.period = checked_period(period, axes)
        self._weights = None if weights is None else checked_weights(weights, count)
        self._dim = dim if self.cells is None else self.cells.shape[1] - 1
        if dim is not None and dim not in range(1, axes + 1):
            raise KernopError(
                f"Points with {axes} coordinates cannot have dimension {dim}. Give 1 to {axes}."
            )
        if dim not in (None, self._dim):
            raise KernopError(f"The cells have dimension {self._dim}, not {dim}. Leave `dim` out.")

    @classmethod
    def from_grid(cls, grid: Grid, period: ArrayLike | None = None) -> Self:
        """The grid's points in C order."""
        domain = cls(grid.points(), weights=grid.weights(), period=period, dim=len(grid.shape))
        domain.grid = grid
        return domain

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        cells = "" if self.cells is None else f", {len(self.cells)} cells"
        return f"Domain({self.grid or f'{len(self)} points in {self.points.shape[1]}D'}{cells})"

    @cached_property
    def cloud(self) -> Cloud:
        """What the points alone say about the domain."""
        return Cloud(self.points, self.period, self._dim)

    @property
    def dim(self) -> int:
        """The domain's own dimension: 1 for a curve, 2 for a surface, wherever they lie."""
        return self._dim or self.cloud.dim

    @cached_property
    def weights(self) -> Float[np.ndarray, " point"]:
        if self._weights is not None:
            return self._weights
        if self.cells is None:
            return self.cloud.weights
        # Equal shares of each simplex are exact for piecewise-linear fields.
        return corner_sums(self._cell_measures / self.cells.shape[1], self.cells, len(self))

    @cached_property
    def measure(self) -> float:
        """Length, area or volume."""
        return float(self.weights.sum())

    @cached_property
    def spacing(self) -> Float[np.ndarray, " point"]:
        """The local distance between points. Balls of this radius cover the domain."""
        if self.grid is not None:
            return np.full(len(self), self.grid.spacing.max())
        if self.cells is None:
            return self.cloud.spacing
        return self.cells_to_points(longest_edges(self._corners()))

    @cached_property
    def bounds(self) -> Float[np.ndarray, "2 dim"]:
        """The grid's box, or else the extremes of the points."""
        if self.grid is not None:
            return np.array([self.grid.lower, self.grid.upper])
        return np.array([(axis.min(), axis.max()) for axis in self.points.T]).T.copy()

    @cached_property
    def key(self) -> str:
        """A hash of the content: equal keys mean the same discretisation."""
        digest = hashlib.sha256(repr((self.grid, self._dim, self.period.tolist())).encode())
        for array in () if self.grid else (self.points, self.cells, self._weights):
            digest.update(repr(None if array is None else array.shape).encode())
            digest.update(b"" if array is None else array.data)
        return digest.hexdigest()[:32]

    def cell_centres(self) -> "Domain":
        """The centroids, with the cells' measures as weights."""
        return self._centres

    def cells_to_points(
        self, values: Float[np.ndarray, " cell *component"]
    ) -> Float[np.ndarray, " point *component"]:
        """The mean, by measure, over the cells at each point.

        A point in no cell takes the value of the nearest point that is in one.
        """
        measures = self._cell_measures
        assert self.cells is not None
        if len(values) != len(self.cells):
            raise KernopError(
                f"There are {len(values)} values. Give one a cell: {len(self.cells)}."
            )
        sums = corner_sums((values.T * measures).T, self.cells, len(self))
        totals = corner_sums(measures, self.cells, len(self))
        donors, loose = np.arange(len(self)), totals == 0
        if loose.any():
            _, nearest = KDTree(self.points[~loose]).query(self.points[loose])
            donors[loose] = donors[~loose][nearest]
        means = (sums[donors].T / totals[donors]).T
        return np.ascontiguousarray(means, np.result_type(values, np.float32))

    def _corners(self) -> Float[np.ndarray, "cell corner dim"]:
        if self.cells is None:
            raise KernopError("This domain has no cells. Give `cells`, or values on the points.")
        return cell_corners(self.points, self.cells, self.period)

    @cached_property
    def _cell_measures(self) -> Float[np.ndarray, " cell"]:
        measures = simplex_measures(self._corners())
        if not measures.any():
            raise KernopError("Every cell is degenerate. Check that the cells fit these points.")
        return measures

    @cached_property
    def _centres(self) -> "Domain":
        centroids = self._corners().mean(axis=1)
        return Domain(centroids, weights=self._cell_measures, period=self.period, dim=self.dim)
