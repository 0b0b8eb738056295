"""Tetrahedra for a mesh with polyhedra.

VTK splits the convex hull of each polyhedron, and in ways that do not match across faces.
"""

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkConvertToPolyhedra

from kernop.geometry.tiling import Split


def split_polyhedra(grid: pv.UnstructuredGrid, rows: np.ndarray) -> Split:
    """Fan each face from its lowest-numbered point, and join the triangles to the cell's lowest.

    Neighbours then split their common face alike, and signed volumes add up to the cell's.
    """
    grid.point_data["number"] = np.arange(grid.n_points)
    solids = grid.extract_cells(rows)
    converter = vtkConvertToPolyhedra()
    converter.SetInputData(solids)
    converter.OutputAllCellsOn()
    converter.Update()
    lists = (
        converter.GetOutput().GetPolyhedronFaceLocations(),
        converter.GetOutput().GetPolyhedronFaces(),
    )
    (first_faces, faces), (starts, corners) = (
        (vtk_to_numpy(cells.GetOffsetsArray()), vtk_to_numpy(cells.GetConnectivityArray()))
        for cells in lists
    )
    corners = np.asarray(solids.point_data["number"])[corners]

    # One entry for each side of each face of each cell.
    sizes = np.diff(starts)[faces]
    firsts = sizes.cumsum() - sizes
    face = np.repeat(np.arange(len(faces)), sizes)
    along = np.arange(len(face)) - firsts[face]
    tails, heads = (corners[starts[faces][face] + (along + i) % sizes[face]] for i in (0, 1))
    parents = np.repeat(np.arange(len(rows)), np.diff(first_faces))[face]
    pivots, apexes = np.minimum.reduceat(tails, firsts)[face], np.full(len(rows), grid.n_points)
    np.minimum.at(apexes, parents, tails)
    simplices = np.stack([apexes[parents], pivots, tails, heads], axis=1)
    kept = (pivots != apexes[parents]) & (tails != pivots) & (heads != pivots)

    # Where all faces turn the same way, each side is walked once in each direction.
    walks = np.zeros(len(rows), np.int64)
    np.add.at(walks, parents, (heads - tails) * (heads * 1_000_003 ^ tails * 1_000_003) ** 2)
    simplices, parents = simplices[kept], parents[kept]
    edges = np.diff(np.asarray(grid.points, np.float64)[simplices], axis=1)
    signs = np.sign(np.vecdot(np.cross(edges[:, 0], edges[:, 1]), edges[:, 2]))
    return Split(simplices, parents, np.where(walks[parents] == 0, signs, 1.0))
