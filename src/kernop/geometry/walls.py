"""The signed distance to a domain's boundary, and its direction."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry.boundary import Boundary, boundary_of
from kernop.geometry.checks import checked_points
from kernop.geometry.closest import signed_distances
from kernop.geometry.domain import Domain
from kernop.geometry.periodic import image_shifts, wrapped
from kernop.geometry.simplices import padded
from kernop.geometry.tree import Tree, build_tree, in_chunks


@dataclass(frozen=True, eq=False)
class Wall:
    """The distance, positive inside the domain, and the unit direction in which it grows."""

    distance: Float[np.ndarray, " query"]
    normal: Float[np.ndarray, "query dim"]


def nearest_wall(domain: Domain, points: ArrayLike) -> Wall:
    """Exact distances to the boundary of a domain that fills its space; infinite if it has none.

    On the wall the direction is the inward normal. The boundary is found once for each domain.
    """
    dim = domain.points.shape[1]
    if domain.dim != dim:
        raise KernopError(
            f"A domain of dimension {domain.dim} with {dim} coordinates has no inside to measure "
            "wall distances in. If it is flat, drop the constant coordinate."
        )
    if np.size(points) == 0 or (domain.grid is not None and domain.period.all()):
        return _no_wall(len(np.asarray(points)), dim)
    queries = checked_points(points)
    if queries.shape[1] != dim:
        raise KernopError(f"The points have {queries.shape[1]} coordinates. The domain has {dim}.")
    queries -= domain.bounds[0]
    if domain.grid is not None:
        return _box_wall(queries, domain.bounds[1] - domain.bounds[0], domain.period)
    facets = domain.derived("walls", lambda: _searchable(domain))
    if facets is None:
        return _no_wall(len(queries), dim)
    tree, (corners, normals) = facets
    queries, shifts = padded(wrapped(queries, domain.period)), padded(image_shifts(domain.period))

    def work(part: slice) -> np.ndarray:
        return signed_distances(tree, corners, normals, shifts, queries[part])

    table = np.concatenate(in_chunks(work, len(queries), 2**15))
    return Wall(table[:, 3].copy(), table[:, :dim].copy())


def _no_wall(count: int, dim: int) -> Wall:
    return Wall(np.full(count, np.inf), np.zeros((count, dim)))


def _searchable(domain: Domain) -> tuple[Tree, Boundary] | None:
    if not np.ptp(domain.bounds, axis=0).any():
        return None
    boundary = boundary_of(domain)
    if len(boundary.corners) == 0:
        return None
    tree = build_tree(boundary.corners, 4)
    return tree, Boundary(boundary.corners[tree.order], boundary.normals[tree.order])


def _box_wall(
    points: Float[np.ndarray, "query dim"],
    extents: Float[np.ndarray, " dim"],
    period: Float[np.ndarray, " dim"],
) -> Wall:
    """The walls of the box 0..extents. Equally near faces of different axes share the normal."""
    slack = 1e-9 * extents.max()
    columns, extents = np.ascontiguousarray(points.T), extents[:, None]
    inward = np.where(columns < extents / 2 + slack, 1.0, -1.0)
    depths = np.minimum(columns, extents - columns)
    depths[period > 0] = np.inf
    least = depths.min(axis=0)
    beyond = np.maximum(-depths, 0)
    normals = inward * np.where(least < -slack, beyond, depths <= least + slack)
    normals /= np.linalg.norm(normals, axis=0)
    return Wall(np.where(least < 0, -np.linalg.norm(beyond, axis=0), least), normals.T.copy())
