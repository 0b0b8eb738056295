"""The cells of a VTK data set that carry measure, and their simplices."""

import numpy as np
import pyvista as pv
from jaxtyping import Int
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCellArray
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter

from kernop.errors import KernopError
from kernop.geometry.tiling import Split, Tiling
from kernop.io.meshes.curved import bulge_factors
from kernop.io.meshes.messages import complaints
from kernop.io.meshes.polyhedra import split_polyhedra

Rows = Int[np.ndarray, " cell"] | None

DIMENSIONS = np.zeros(256, np.int8)
for cell_type in pv.CellType:
    DIMENSIONS[cell_type] = cell_type.dimension
SIMPLEX = {1: pv.CellType.LINE, 2: pv.CellType.TRIANGLE, 3: pv.CellType.TETRA}
# Copies of another piece's cells, and cells that are blanked out.
GHOSTS = 1 | 32


def top_cells(mesh: pv.DataSet) -> tuple[int, Rows]:
    """The highest dimension of a cell, and the cells that have it, or None if all do."""
    count = mesh.GetNumberOfCells()
    if not count:
        return 0, None
    if isinstance(mesh, pv.UnstructuredGrid):
        types = vtk_to_numpy(mesh.GetCellTypes())
        dims = DIMENSIONS[types[:1] if types.min() == types.max() else types]
    elif isinstance(mesh, pv.PolyData):
        lower = [mesh.GetNumberOfVerts(), mesh.GetNumberOfLines()]
        dims = np.repeat(np.arange(3, dtype=np.int8), [*lower, count - sum(lower)])
    else:
        dims = np.array([np.count_nonzero(np.array(mesh.dimensions) > 1)])
    if (ghosts := mesh.GetCellGhostArray()) is not None:
        dims = np.where(vtk_to_numpy(ghosts) & GHOSTS, 0, dims)
    dim = int(dims.max())
    return dim, None if dims.min() == dim else np.flatnonzero(dims == dim)


class MeshCells(Tiling):
    """Keeps the structure of the mesh without its fields, and splits it when asked."""

    def __init__(self, mesh: pv.DataSet, dim: int, rows: Rows, label: str) -> None:
        self._structure = mesh.NewInstance()
        self._structure.CopyStructure(mesh)
        self._rows, self._label = rows, label
        self.count, self.dim = mesh.GetNumberOfCells() if rows is None else len(rows), dim
        lists: list[vtkCellArray | None] = []
        if isinstance(mesh, pv.UnstructuredGrid):
            lists = [mesh.GetCells(), mesh.GetPolyhedronFaces()]
            form = vtk_to_numpy(mesh.GetCellTypes())
        elif isinstance(mesh, pv.PolyData):
            lists = [mesh.GetVerts(), mesh.GetLines(), mesh.GetPolys(), mesh.GetStrips()]
            form = np.array([cells.GetNumberOfCells() for cells in lists if cells is not None])
        else:
            form = np.array(mesh.dimensions)
        self._lists = [_arrays(c) for c in lists if c is not None and c.GetNumberOfCells()]
        chosen = () if rows is None else (rows,)
        self.arrays = (form, *chosen, *(array for pair in self._lists for array in pair))

    @complaints()
    def split(self) -> Split:
        count = self._structure.GetNumberOfPoints()
        for offsets, corners in self._lists:
            ordered = offsets[-1] == len(corners) and (np.diff(offsets) >= 0).all()
            if not (ordered and 0 <= corners.min(initial=0) <= corners.max(initial=0) < count):
                raise KernopError(
                    f"{self._label}: its cells name points that are not among its {count}. "
                    "Write the file again."
                )
        grid = pv.wrap(self._structure).cast_to_unstructured_grid()
        rows = np.arange(self.count) if self._rows is None else self._rows
        types, (offsets, corners) = grid.celltypes[rows], _arrays(grid.GetCells())
        if (types == SIMPLEX[self.dim]).all():
            simplices = corners[offsets[rows, None] + np.arange(self.dim + 1)]
            return Split(simplices.astype(np.int64, copy=False), np.arange(self.count))
        if (types == pv.CellType.POLYHEDRON).any():
            simplices, parents, factors = split_polyhedra(grid, rows)
        else:
            simplices, parents = _triangulated(grid, rows, self.dim)
            factors = bulge_factors(grid, rows, simplices, parents)
        # A collapsed cell may give no simplex, and gets one that is a single point.
        bare = np.flatnonzero(np.bincount(parents, minlength=self.count) == 0)
        dots = corners.take(offsets[rows[bare], None].repeat(self.dim + 1, 1), mode="clip")
        return Split(
            np.concatenate([simplices, dots], dtype=np.int64),
            np.concatenate([parents, bare]),
            None if factors is None else np.concatenate([factors, np.ones(len(bare))]),
        )


def _triangulated(
    grid: pv.UnstructuredGrid, rows: np.ndarray, dim: int
) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.full(grid.n_cells, -1)
    numbers[rows] = np.arange(len(rows))
    grid.cell_data["parent"] = numbers
    splitter = vtkDataSetTriangleFilter()
    splitter.SetInputData(grid)
    splitter.Update()
    result = pv.wrap(splitter.GetOutput())
    (offsets, corners), parents = _arrays(result.GetCells()), np.asarray(result.cell_data["parent"])
    kept = np.flatnonzero(parents >= 0)
    return corners[offsets[kept, None] + np.arange(dim + 1)], parents[kept]


def _arrays(cells: vtkCellArray) -> tuple[np.ndarray, np.ndarray]:
    return vtk_to_numpy(cells.GetOffsetsArray()), vtk_to_numpy(cells.GetConnectivityArray())
