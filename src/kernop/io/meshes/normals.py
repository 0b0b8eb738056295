"""Unit normals at the points of a surface in space or of a curve in the plane."""

import numpy as np
import pyvista as pv
from jaxtyping import Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kernop.geometry import Domain
from kernop.geometry.simplices import corner_sums, padded
from kernop.io.meshes.messages import complaints


def point_normals(domain: Domain) -> Float[np.ndarray, "point dim"]:
    """Outward on closed pieces. On open ones, to the side that most of the cells face."""
    return domain.derived("normals", lambda: _normals(domain))


@complaints()
def _normals(domain: Domain) -> Float[np.ndarray, "point dim"]:
    assert domain.cells is not None
    points, triangles, count = padded(domain.points - domain.bounds[0]), domain.cells, len(domain)
    if domain.dim == 1:  # a curve has the normals of the ribbon that it sweeps along z
        points, (a, b) = np.r_[points, points + np.array([0, 0, points.max()])], triangles.T
        triangles = np.r_[np.c_[a, b, b + count], np.c_[a, b + count, a + count]]
    surface = pv.PolyData.from_regular_faces(points, triangles)
    aligned = surface.compute_normals(point_normals=False, consistent_normals=True).regular_faces
    given, areas = (
        np.cross(
            points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]]
        )
        for faces in (triangles, aligned)
    )
    sides = triangles[:, :2].ravel(), triangles[:, 1:].ravel()
    links = coo_array((np.ones(len(sides[0])), sides), shape=(len(points),) * 2)
    pieces, labels = connected_components(links, directed=False)

    def totals(values: np.ndarray) -> np.ndarray:
        return corner_sums(values, labels[triangles[:, :1]], pieces)

    sizes = np.linalg.norm(areas, axis=1)
    closed = np.linalg.norm(totals(areas), axis=1) < 1e-6 * totals(sizes)
    volume = totals(np.vecdot(areas, points[triangles[:, 0]]))
    agreement = totals(np.sign(np.vecdot(areas, given)) * sizes)
    areas *= np.where(np.where(closed, volume, agreement) < 0, -1, 1)[labels[triangles[:, :1]]]
    normals = corner_sums(areas[: len(domain.cells), : domain.dim + 1], domain.cells, count)
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
