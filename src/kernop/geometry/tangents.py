"""The tangent spaces of curves and surfaces."""

import numpy as np
from jaxtyping import Float

from kernop.geometry.domain import Domain
from kernop.geometry.nearest import tangent_frames
from kernop.geometry.simplices import cell_corners
from kernop.geometry.tree import in_chunks
from kernop.geometry.voronoi import NEIGHBOURS


def tangent_projectors(domain: Domain) -> Float[np.ndarray, "point dim dim"]:
    """The orthogonal projector on the tangent space at each point; the identity if it is all space.

    On a mesh it is the projector nearest the mean, by measure, of those of the adjacent cells. For
    bare points it comes from the principal axes of the neighbours.
    """
    dim, axes = domain.dim, domain.points.shape[1]
    if dim == axes:
        return np.tile(np.eye(axes), (len(domain), 1, 1))
    if domain.cells is not None:
        corners = cell_corners(domain.points, domain.cells, domain.period)
        bases = np.linalg.qr((corners[:, 1:] - corners[:, :1]).mT).Q
        bases = np.linalg.eigh(domain.simplices_to_points(bases @ bases.mT))[1][..., -dim:]
        return bases @ bases.mT
    cloud = domain.cloud
    bases = np.zeros((len(cloud.places), axes, min(dim, len(cloud.axes))))
    if dim >= len(cloud.axes):
        bases[:, cloud.axes] = np.eye(len(cloud.axes))
    else:
        neighbourhoods, which = cloud.neighbourhoods, np.arange(len(bases))

        def work(part: slice) -> np.ndarray:
            offsets, _ = neighbourhoods.around(which[part], NEIGHBOURS[dim])
            return tangent_frames(offsets.astype(np.float64))[:, : len(cloud.axes), :dim]

        rows = np.ix_(neighbourhoods.tree.order, cloud.axes)
        bases[rows] = np.concatenate(in_chunks(work, len(which), 2**13))
    return (bases @ bases.mT)[cloud.labels]
