"""The facets that bound a domain, with their inward normals."""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.coincident import distinct, rounded
from kernop.geometry.domain import Domain
from kernop.geometry.keys import unshared
from kernop.geometry.periodic import SEAM_TOLERANCE, image_shifts, wrapped
from kernop.geometry.simplices import cell_corners, longest_edges, padded, simplex_measures
from kernop.geometry.triangulation import carved_delaunay, triangulate


class Boundary(NamedTuple):
    """Coordinates are taken from the domain's lower corner.

    Entry m of a facet's normals belongs to the vertex, edge or face whose corners are the set bits
    of m. Those of vertices are weighted by angle, so that the normal at the nearest point always
    tells the inside from the outside.
    """

    corners: Float[np.ndarray, "facet corner 3"]
    normals: Float[np.ndarray, "facet part 3"]


def boundary_of(domain: Domain) -> Boundary:
    """The boundary of a mesh or of bare points that fill their space."""
    points, period = domain.points - domain.bounds[0], domain.period
    if domain.cells is None and period.any():
        return _periodic_cloud_boundary(domain)
    cells = triangulate(domain)
    corners, vertices, normals = _facets(points, cells, period)
    # Where the mesh spans a period, its two end faces are one seam.
    slack = period * SEAM_TOLERANCE
    ends = (corners < slack).all(axis=1) | (corners > period - slack).all(axis=1)
    walls = ~(ends & (period > 0) & (domain.bounds[1] - domain.bounds[0] > period - slack)).any(1)
    labels = distinct(rounded(points, period))[1]
    return _with_part_normals(corners[walls], labels[vertices[walls]], normals[walls])


def _periodic_cloud_boundary(domain: Domain) -> Boundary:
    """The boundary of the points and their adjacent images, kept within the first period."""
    cloud, period = domain.cloud, domain.period
    points = wrapped(domain.points[cloud.firsts] - domain.bounds[0], period)
    scales = cloud.cells.scales
    images = points + image_shifts(period)[:, None]
    margin = np.maximum(period / 4, 4 * scales.max())
    near = ((np.abs(images - period / 2) < period / 2 + margin) | (period == 0)).all(axis=2)
    cells = carved_delaunay(images[near], scales[np.nonzero(near)[1]])
    corners, normals = _with_part_normals(*_facets(images[near], cells, np.zeros_like(period)))
    centres = corners.mean(axis=1)[:, : len(period)]
    first = ((np.abs(centres - period / 2) <= period * 0.501) | (period == 0)).all(axis=1)
    return Boundary(corners[first], normals[first])


def _facets(
    points: Float[np.ndarray, "point dim"],
    cells: Int[np.ndarray, "cell corner"],
    period: Float[np.ndarray, " dim"],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners, point numbers and inward unit normals of the facets that have exactly one cell."""
    dim = points.shape[1]
    firsts, labels = distinct(rounded(points, np.zeros(dim)))
    cells = _ordered(firsts.take(labels).take(cells))
    others = np.array([np.delete(np.arange(dim + 1), corner) for corner in range(dim + 1)])
    while True:
        owners, opposite = np.divmod(
            np.flatnonzero(unshared(cells.take(others, 1).reshape(-1, dim))), dim + 1
        )
        corners = cell_corners(points, cells[owners], period)
        # A flat cell has no inside to point to. Without it, the cells behind it give the facets.
        lengths, rows = longest_edges(corners), np.arange(len(owners))
        flat = simplex_measures(corners) < 1e-10 * lengths**dim
        facets = corners[rows[:, None], others[opposite]]
        # One that meets the boundary only in a line lies inside, where it would leave a crack.
        inside = flat & (dim == 3 and simplex_measures(facets) < 1e-6 * lengths**2)
        if (flat == inside).all():
            break
        cells = np.delete(cells, owners[flat & ~inside], axis=0)
    owners, opposite, rows, facets = (array[~flat] for array in (owners, opposite, rows, facets))
    spans = np.tile(np.eye(3)[[2, 1]], (len(facets), 1, 1))
    spans[:, 3 - dim :] = padded(facets[:, 1:] - facets[:, :1])
    normals = _unit(np.cross(spans[:, 0], spans[:, 1]))
    normals *= np.sign(np.vecdot(normals, padded(corners[rows, opposite] - facets[:, 0])))[:, None]
    return facets, cells[owners[:, None], others[opposite]], normals


def _ordered(cells: Int[np.ndarray, "cell corner"]) -> Int[np.ndarray, "cell corner"]:
    """With each one's corners in order, and without those that name a point twice."""
    columns = list(cells.T)
    for i, j in itertools.combinations(range(len(columns)), 2):
        columns[i], columns[j] = (
            np.minimum(columns[i], columns[j]),
            np.maximum(columns[i], columns[j]),
        )
    proper = np.logical_and.reduce([a < b for a, b in itertools.pairwise(columns)])
    return np.stack(columns, axis=1).compress(proper, axis=0)


def _with_part_normals(
    corners: Float[np.ndarray, "facet corner dim"],
    vertices: Int[np.ndarray, "facet corner"],
    normals: Float[np.ndarray, "facet 3"],
) -> Boundary:
    corners, (count, dim) = padded(corners), vertices.shape
    table = np.repeat(normals[:, None], 2**dim, axis=1)
    angles = np.ones((count, dim))
    if dim == 3:
        ahead, behind = (np.roll(corners, shift, axis=1) - corners for shift in (1, -1))
        angles = np.arctan2(
            np.linalg.norm(np.cross(ahead, behind), axis=2), np.vecdot(ahead, behind)
        )
    vertex_parts, edge_parts = np.arange(dim)[:, None], np.array([[0, 1], [0, 2], [1, 2]])
    for parts, shares in [(vertex_parts, angles), (edge_parts, np.ones((count, 3)))][: dim - 1]:
        keys = np.sort(vertices[:, parts], axis=2).reshape(-1, parts.shape[1])
        labels = distinct(keys.T)[1].reshape(count, len(parts))
        sums = np.zeros((labels.size, 3))
        np.add.at(sums, labels, shares[..., None] * normals[:, None])
        # The facet's own normal decides where two parts of the domain touch and the sum cancels.
        table[:, (1 << parts).sum(axis=1)] = _unit(sums[labels] + 1e-12 * normals[:, None])
    return Boundary(corners, table)


def _unit(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
