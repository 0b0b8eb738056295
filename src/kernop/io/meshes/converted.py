"""From what meshio reads to a VTK data set."""

import io
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import TypeVar

import meshio
import numpy as np
import pyvista as pv
from meshio._vtk_common import meshio_to_vtk_type

from kernop.geometry.simplices import padded
from kernop.io.formats import damaged, decoding
from kernop.io.kinds import MOST_MESH_BYTES, check_bytes
from kernop.io.meshes.attach import attach
from kernop.io.meshes.messages import MESSAGES

Result = TypeVar("Result")

# Cells of higher order whose nodes are in VTK's order, and the corners that the others begin with.
LAGRANGE = {"line": pv.CellType.LAGRANGE_CURVE, "triangle": pv.CellType.LAGRANGE_TRIANGLE}
CORNERS = {"quad": 4, "tetra": 4, "pyramid": 5, "wedge": 6, "hexahedron": 8}


def quietly(path: Path, read: Callable[[], Result]) -> Result:
    """Run a reader of meshio, which prints warnings and takes a missing end for one."""
    with decoding(path), MESSAGES, redirect_stderr(io.StringIO()) as printed:
        check_bytes(path, MOST_MESH_BYTES)
        result = read()
    if "not closed" in printed.getvalue():
        raise damaged(path)
    return result


def vtk_grid(
    path: Path,
    points: np.ndarray,
    blocks: Iterable[meshio.CellBlock],
    point_data: Mapping[str, np.ndarray],
    cell_data: Mapping[str, np.ndarray],
) -> pv.UnstructuredGrid:
    """`cell_data` has one row for each cell of all the blocks."""
    with decoding(path):
        types, tables = zip(*map(_cells, blocks), strict=True) if blocks else ((), ())
        counts = [len(table) for table in tables]
        if not len(points) or any(t.min() < 0 or t.max() >= len(points) for t in tables if t.size):
            raise damaged(path)
        grid = pv.UnstructuredGrid()
        grid.points = points if points.shape[1] == 3 else padded(points)
        if tables:
            offsets: np.ndarray = np.zeros(sum(counts) + 1, np.int64)
            np.cumsum(np.repeat([table.shape[1] for table in tables], counts), out=offsets[1:])
            flat = [table.astype(np.int64, copy=False).ravel() for table in tables]
            cells = pv.CellArray.from_arrays(offsets, flat[0] if len(flat) == 1 else np.r_[*flat])
            kinds = pv.convert_array(np.repeat(np.array(types, np.uint8), counts), deep=True)
            grid.SetCells(kinds, cells)
        for data, arrays in (grid.GetPointData(), point_data), (grid.GetCellData(), cell_data):
            for name, values in arrays.items():
                attach(data, name, values)
    return grid


def cell_dimensions(mesh: meshio.Mesh) -> np.ndarray:
    dims = np.array([block.dim for block in mesh.cells], np.int8)
    return dims.repeat([len(block) for block in mesh.cells])


def group_fields(
    mesh: meshio.Mesh, groups: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """From a mask of cells for each name, 0/1 fields: on points for boundaries, else on cells."""
    counts = [len(block) for block in mesh.cells]
    dims = cell_dimensions(mesh)
    on_points, on_cells = {}, {}
    for name, mask in groups.items():
        if mask[dims == dims.max()].any():
            on_cells[name] = mask.astype(np.uint8)
            continue
        on_points[name] = np.zeros(len(mesh.points), np.uint8)
        for block, members in zip(mesh.cells, np.split(mask, np.cumsum(counts)[:-1]), strict=True):
            on_points[name][block.data[members]] = 1
    return on_points, on_cells


def _cells(block: meshio.CellBlock) -> tuple[int, np.ndarray]:
    family = block.type.rstrip("0123456789")
    if block.type in meshio_to_vtk_type and block.type != "line4":
        return meshio_to_vtk_type[block.type], block.data
    if family in LAGRANGE:
        return LAGRANGE[family], block.data
    return meshio_to_vtk_type[family], block.data[:, : CORNERS[family]]
