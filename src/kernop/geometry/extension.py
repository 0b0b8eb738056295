"""Carry values that are given on the boundary alone into the domain."""

import numpy as np
from jaxtyping import Bool
from scipy.sparse import csr_array, eye_array
from scipy.spatial import KDTree

from kernop.geometry.domain import Domain
from kernop.geometry.walls import nearest_wall


def on_wall(domain: Domain) -> Bool[np.ndarray, " point"]:
    """The middle nodes of curved cells are corners of the domain's simplices, so they count."""
    return domain.derived(
        "on wall", lambda: abs(nearest_wall(domain, domain.points).distance) < 1e-3 * domain.spacing
    )


def extension(domain: Domain, reach: float) -> csr_array:
    """Add to each inner point the value at the nearest one on the wall, fading over `reach`.

    The points on the wall carry less of the measure the finer the mesh is, so an integral of a
    field that is zero elsewhere would depend on the mesh. That of its extension does not.
    """
    return domain.derived(("extension", reach), lambda: _extension(domain, reach))


def _extension(domain: Domain, reach: float) -> csr_array:
    wall, size = on_wall(domain), len(domain)
    outer, inner = np.flatnonzero(wall), np.flatnonzero(~wall)
    matrix = eye_array(size, format="csr")
    if len(outer):
        distances, nearest = KDTree(domain.points[outer]).query(domain.points[inner])
        matrix += csr_array((np.exp(-distances / reach), (inner, outer[nearest])), (size, size))
    return matrix
