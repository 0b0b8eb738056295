"""Quadrature on meshes of segments, triangles or tetrahedra, embedded in up to three dimensions."""

import itertools

import numpy as np
from jaxtyping import Float, Int


def simplex_measures(
    points: Float[np.ndarray, "point dim"], simplices: Int[np.ndarray, "cell corner"]
) -> Float[np.ndarray, " cell"]:
    """Length, area or volume, whatever the orientation."""
    edges = np.zeros((simplices.shape[1] - 1, len(simplices), 3))
    edges[..., : points.shape[1]] = points[simplices[:, 1:].T] - points[simplices[:, 0]]
    if len(edges) == 1:
        return np.linalg.norm(edges[0], axis=1)
    normals = np.cross(edges[0], edges[1])
    if len(edges) == 2:
        return np.linalg.norm(normals, axis=1) / 2
    return np.abs(np.vecdot(normals, edges[2])) / 6


def longest_edges(
    points: Float[np.ndarray, "point dim"], simplices: Int[np.ndarray, "cell corner"]
) -> Float[np.ndarray, " cell"]:
    edges = (points[a] - points[b] for a, b in itertools.combinations(simplices.T, 2))
    return np.sqrt(np.max([np.vecdot(edge, edge) for edge in edges], axis=0))


def corner_sums(
    values: Float[np.ndarray, "cell *component"],
    simplices: Int[np.ndarray, "cell corner"],
    count: int,
) -> Float[np.ndarray, "point *component"]:
    """For each of `count` points, the sum of `values` over the cells that it is a corner of."""
    columns = np.repeat(values.reshape(len(values), -1).T, simplices.shape[1], axis=1)
    sums = [np.bincount(simplices.ravel(), column, minlength=count) for column in columns]
    return np.stack(sums, axis=1).reshape(count, *values.shape[1:])


def vertex_weights(
    points: Float[np.ndarray, "point dim"], simplices: Int[np.ndarray, "cell corner"]
) -> Float[np.ndarray, " point"]:
    """Share each simplex's measure equally among its corners; exact for piecewise-linear fields."""
    shares = simplex_measures(points, simplices) / simplices.shape[1]
    return corner_sums(shares, simplices, len(points))
