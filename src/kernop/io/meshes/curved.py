"""The measure of curved cells, which the flat simplices between their nodes miss."""

import numpy as np
import pyvista as pv
from jaxtyping import Float, Int
from scipy.special import roots_jacobi
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkCell

from kernop.geometry.simplices import simplex_measures

# The reference cell of each type is a product of simplices of these dimensions.
SHAPES = {
    "EDGE": (1,),
    "LINE": (1,),
    "CURVE": (1,),
    "TRIANGLE": (2,),
    "QUAD": (1, 1),
    "QUADRILATERAL": (1, 1),
    "TETRA": (3,),
    "TETRAHEDRON": (3,),
    "WEDGE": (2, 1),
    "HEXAHEDRON": (1, 1, 1),
}
CURVED = {
    int(kind): SHAPES[kind.name.split("_")[-1]]
    for kind in pv.CellType
    if kind.name.split("_")[-1] in SHAPES and ("QUADRATIC" in kind.name or "LAGRANGE" in kind.name)
}
NUMBERS_AT_ONCE = 2**22


def bulge_factors(
    grid: pv.UnstructuredGrid,
    rows: Int[np.ndarray, " cell"],
    simplices: Int[np.ndarray, "simplex corner"],
    parents: Int[np.ndarray, " simplex"],
) -> Float[np.ndarray, " simplex"] | None:
    """For each simplex, the integral of its cell's Jacobian over the measure of its simplices."""
    types = grid.celltypes[rows].astype(np.int64)
    curved = np.isin(types, list(CURVED))
    if not curved.any():
        return None
    points = np.asarray(grid.points, np.float64)
    offsets = vtk_to_numpy(grid.GetCells().GetOffsetsArray())
    corners = vtk_to_numpy(grid.GetCells().GetConnectivityArray())
    flat = np.bincount(parents, simplex_measures(points[simplices]), len(rows))
    true, groups = flat.copy(), np.diff(offsets)[rows] * 256 + types
    for group in np.unique(groups[curved]):
        members, (size, kind) = np.flatnonzero(groups == group), divmod(int(group), 256)
        places, weights = _rule(CURVED[kind], 3)
        slopes = _slopes(grid.GetCell(rows[members[0]]), places)
        for some in np.array_split(members, 1 + 9 * len(members) * len(places) // NUMBERS_AT_ONCE):
            nodes = points[corners[offsets[rows[some], None] + np.arange(size)]]
            tangents = slopes.reshape(-1, size) @ (nodes - nodes[:, :1])
            spans = np.pad(tangents.reshape(-1, places.shape[1], 3), [(0, 0), (1, 0), (0, 0)])
            scale = np.prod(np.arange(1, places.shape[1] + 1))
            true[some] = scale * simplex_measures(spans).reshape(len(some), -1) @ weights
    return np.divide(true, flat, out=np.ones(len(rows)), where=flat > 0)[parents]


def _slopes(cell: vtkCell, places: np.ndarray) -> Float[np.ndarray, "place axis node"]:
    """Those of the shape functions, by differences, since VTK's own are wrong for some types."""

    def shapes(place: np.ndarray) -> np.ndarray:
        values = [0.0] * cell.GetNumberOfPoints()
        cell.EvaluateLocation(reference(0), [*place, 0, 0][:3], [0.0] * 3, values)  # type: ignore[arg-type]
        return np.array(values)

    nudges = 1e-5 * np.eye(places.shape[1])
    return np.array([[shapes(p + n) - shapes(p - n) for n in nudges] for p in places]) / 2e-5


def _rule(shape: tuple[int, ...], order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss points and weights on a product of unit simplices, each a collapsed cube."""
    powers = [power for dim in shape for power in range(dim)]
    places, weights = np.empty((1, 0)), np.ones(1)
    for power in powers:
        roots, shares = roots_jacobi(order, power, 0)
        new = np.tile((roots + 1) / 2, len(places))
        places = np.c_[np.repeat(places, order, axis=0), new]
        places[:, -1 - power : -1] *= 1 - new[:, None]
        weights = np.outer(weights, shares / 2 ** (power + 1)).ravel()
    return places, weights
