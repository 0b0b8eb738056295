"""A discretised domain: points with their quadrature weights."""

import hashlib
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry.checks import checked_cells, checked_period, checked_points, checked_weights
from kernop.geometry.grid import Grid
from kernop.geometry.simplices import cell_corners, corner_sums, longest_edges, simplex_measures
from kernop.geometry.tiling import Simplices, Split, Tiling

# SciPy and Numba take longer to import than most files to read, so they load where they are used.
if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from kernop.geometry.cloud import Cloud

T = TypeVar("T")


class Domain:
    """A grid, a mesh or bare points, in 1 to 3 dimensions.

    `cells` are simplices, or a `Tiling` of cells of any type.
    `weights` and `dim` follow from the cells, or else from the points, unless they are given.
    `period` is one length, or one for each axis with 0 for none. Derived values are computed on
    first use and kept, so a domain's arrays must not be changed.
    """

    def __init__(
        self,
        points: ArrayLike,
        cells: ArrayLike | Tiling | None = None,
        weights: ArrayLike | None = None,
        *,
        period: ArrayLike | None = None,
        dim: int | None = None,
    ) -> None:
        self.points = checked_points(points)
        count, axes = self.points.shape
        if not isinstance(cells, Tiling | None):
            cells = Simplices(checked_cells(cells, count, axes))
        self.tiling = cells
        self.cell_count = cells.count if cells else 0
        self.grid: Grid | None = None
        self.period = checked_period(period, axes)
        self._weights = None if weights is None else checked_weights(weights, count)
        self._dim = cells.dim if cells else dim
        self._derived: dict[Hashable, Any] = {}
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
        cells = f", {self.cell_count} cells" if self.cell_count else ""
        return f"Domain({self.grid or f'{len(self)} points in {self.points.shape[1]}D'}{cells})"

    @property
    def cells(self) -> Int[np.ndarray, "simplex corner"] | None:
        """The simplices that the cells split into."""
        return self._split.simplices if self.tiling else None

    @property
    def parents(self) -> Int[np.ndarray, " simplex"]:
        """The cell that each simplex is a part of: its row in a field on cells."""
        return self._split.parents

    @cached_property
    def cloud(self) -> "Cloud":
        """What the points alone say about the domain."""
        from kernop.geometry.cloud import Cloud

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
        return corner_sums(self.simplex_measures / self.cells.shape[1], self.cells, len(self))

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
        return self.simplices_to_points(longest_edges(self._corners()))

    @cached_property
    def bounds(self) -> Float[np.ndarray, "2 dim"]:
        """The grid's box, or else the extremes of the points."""
        if self.grid is not None:
            return np.array([self.grid.lower, self.grid.upper])
        return np.array([(axis.min(), axis.max()) for axis in self.points.T]).T.copy()

    @cached_property
    def key(self) -> str:
        """A hash of the content: equal keys mean the same discretisation."""
        form, arrays = self._content()
        digest = hashlib.sha256(form.encode())
        for array in arrays:
            digest.update(array.data)
        return digest.hexdigest()[:32]

    def derived(self, name: Hashable, make: Callable[[], T]) -> T:
        """What other modules compute from the domain. It is made once, and lives as long."""
        if name not in self._derived:
            self._derived[name] = make()
        return self._derived[name]

    def equals(self, other: "Domain") -> bool:
        """Whether the keys are equal, without the cost of making them."""
        (form, arrays), (other_form, others) = self._content(), other._content()
        return form == other_form and all(map(np.array_equal, arrays, others))

    @cached_property
    def simplex_measures(self) -> Float[np.ndarray, " simplex"]:
        """One for each row of `cells`. Those of one parent add up to its measure."""
        measures, factors = self._flat_measures, self._split.factors
        if factors is None:
            return measures
        flat = np.maximum(self._cell_sums(measures), np.finfo(float).tiny)
        return measures * (np.abs(self._cell_sums(measures * factors)) / flat)[self.parents]

    def cell_centres(self) -> "Domain":
        """The centroids, with the cells' measures as weights."""
        return self._centres

    def cells_to_points(
        self, values: Float[np.ndarray, " cell *component"]
    ) -> Float[np.ndarray, " point *component"]:
        """The mean, by measure, over the cells at each point.

        A point in no cell takes the value of the nearest point that is in one.
        """
        means = self.cell_means
        if len(values) != self.cell_count:
            raise KernopError(
                f"There are {len(values)} values. Give one a cell: {self.cell_count}."
            )
        return _applied(means, values)

    def simplices_to_points(
        self, values: Float[np.ndarray, " simplex *component"]
    ) -> Float[np.ndarray, " point *component"]:
        """As `cells_to_points`, for one value for each row of `cells`."""
        return _applied(self._means(np.arange(len(values)), len(values)), values)

    @cached_property
    def cell_means(self) -> "csr_array":
        """The matrix of `cells_to_points`."""
        return self._means(self.parents, self.cell_count)

    def _means(self, columns: Int[np.ndarray, " simplex"], width: int) -> "csr_array":
        """For values of which each simplex takes the one in its column."""
        from scipy import sparse, spatial

        simplices = self._split.simplices
        measures, columns = (a.repeat(simplices.shape[1]) for a in (self.simplex_measures, columns))
        totals = np.bincount(simplices.ravel(), measures, len(self))
        donors, loose = np.arange(len(self)), totals == 0
        shares = measures / np.where(loose, 1, totals)[simplices.ravel()]
        means = sparse.csr_array((shares, (simplices.ravel(), columns)), (len(self), width))
        if not loose.any():
            return means
        _, nearest = spatial.KDTree(self.points[~loose]).query(self.points[loose])
        donors[loose] = donors[~loose][nearest]
        return means[donors]

    def _content(self) -> tuple[str, list[np.ndarray]]:
        cells = self.tiling.arrays if self.tiling else ()
        given = () if self.grid else (self.points, self._weights, *cells)
        shapes = [None if array is None else (array.shape, array.dtype.str) for array in given]
        form = repr((self.grid, self._dim, self.period.tolist(), shapes))
        return form, [array for array in given if array is not None]

    @cached_property
    def _split(self) -> Split:
        if self.tiling is None:
            raise KernopError("This domain has no cells. Give `cells`, or values on the points.")
        return self.tiling.split()

    def _corners(self) -> Float[np.ndarray, "simplex corner dim"]:
        return cell_corners(self.points, self._split.simplices, self.period)

    def _cell_sums(self, values: Float[np.ndarray, " simplex *component"]) -> np.ndarray:
        return corner_sums(values, self.parents[:, None], self.cell_count)

    @cached_property
    def _flat_measures(self) -> Float[np.ndarray, " simplex"]:
        measures = simplex_measures(self._corners())
        if not measures.any():
            raise KernopError("Every cell is degenerate. Check that the cells fit these points.")
        return measures

    @cached_property
    def _centres(self) -> "Domain":
        centroids, factors = self._corners().mean(axis=1), self._split.factors
        shares = self._flat_measures * (1 if factors is None else factors)
        totals = self._cell_sums(shares)
        shares = np.where(totals[self.parents] == 0, 1, shares)
        shares /= self._cell_sums(shares)[self.parents]
        centroids = self._cell_sums(centroids * shares[:, None])
        return Domain(centroids, weights=np.abs(totals), period=self.period, dim=self.dim)


def _applied(matrix: "csr_array", values: np.ndarray) -> np.ndarray:
    rows = (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
    return rows.astype(np.result_type(values, np.float32))
