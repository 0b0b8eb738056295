"""Cells for bare points: a Delaunay triangulation without the holes and concavities."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree, QhullError

from kernop.errors import KernopError
from kernop.geometry.domain import Domain

# In units of the local scale, the radius that holds 16 neighbours in the plane and 32 in space.
WIDE = 0.6  # the circumradius of a cell that may lie in a void
VOID = 1.0  # the circumradius of one that does, if its centroid is also
DEEP = 0.7  # this far from every point


def triangulate(domain: Domain) -> Int[np.ndarray, "cell corner"]:
    """The domain's cells, or for bare points, simplices that cover them and leave holes open.

    Of coincident points one is used, and no cell crosses a periodic seam.
    """
    if domain.cells is not None:
        return domain.cells
    cloud = domain.cloud
    if domain.dim != len(cloud.axes):
        raise KernopError(
            f"Bare points of dimension {domain.dim} that spread along {len(cloud.axes)} axes "
            "cannot be triangulated. Give their cells."
        )
    return cloud.firsts[carved_delaunay(cloud.places, cloud.cells.scales)]


def carved_delaunay(
    points: Float[np.ndarray, "point dim"], scales: Float[np.ndarray, " point"]
) -> Int[np.ndarray, "cell corner"]:
    """The Delaunay cells of distinct points, less each connected set of wide ones round a void.

    Wide cells that lead to no void stay: they are slivers on the hull, or chance gaps.
    """
    dim = points.shape[1]
    if dim == 1:
        return np.lib.stride_tricks.sliding_window_view(points[:, 0].argsort(), 2).copy()
    extent = np.ptp(points, axis=0).max()
    points = (points - points.mean(axis=0)) / extent
    try:
        mesh = Delaunay(points)
    except QhullError:
        raise KernopError(
            f"These {len(points)} points do not span {dim} dimensions, so they cannot be "
            "triangulated. Check `dim`, or give their cells."
        ) from None
    cells = mesh.simplices.astype(np.int64)
    local = scales[cells].mean(axis=1) / extent
    # The lifted planes give the circumcentres, also of the flat cells that a lattice has.
    slopes = np.minimum(2 * mesh.paraboloid_scale * mesh.equations[:, dim : dim + 1], -1e-100)
    radii = np.linalg.norm(mesh.equations[:, :dim] / slopes + points[cells[:, 0]], axis=1) / local
    wide = radii > WIDE
    seeds = np.flatnonzero(radii > VOID)
    depths, _ = KDTree(points, balanced_tree=False).query(points[cells[seeds]].mean(axis=1))
    seeds = seeds[depths > DEEP * local[seeds]]
    first, corner = np.nonzero(wide[:, None] & wide[mesh.neighbors] & (mesh.neighbors >= 0))
    links = np.ones(len(first)), (first, mesh.neighbors[first, corner])
    _, groups = connected_components(coo_array(links, shape=(len(cells), len(cells))), False)
    kept = ~np.isin(groups, groups[seeds])
    return cells[kept] if kept.any() else cells
