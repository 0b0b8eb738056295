"""Meshes of segments, triangles or tetrahedra, embedded in up to three dimensions."""

import itertools

import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.periodic import SEAM_TOLERANCE, displacements


def padded(array: Float[np.ndarray, "*batch dim"]) -> Float[np.ndarray, "*batch 3"]:
    result = np.zeros((*array.shape[:-1], 3))
    result[..., : array.shape[-1]] = array
    return result


def cell_corners(
    points: Float[np.ndarray, "point dim"],
    simplices: Int[np.ndarray, "cell corner"],
    period: Float[np.ndarray, " dim"],
) -> Float[np.ndarray, "cell corner dim"]:
    """The corners' coordinates. Cells may wrap round a period that the points stop short of."""
    corners = points.take(simplices, axis=0)
    if not period.any():
        return corners
    wrapping = period * (np.ptp(points, axis=0) < period * (1 - SEAM_TOLERANCE))
    return corners[:, :1] + displacements(corners, corners[:, :1], wrapping)


def simplex_measures(corners: Float[np.ndarray, "cell corner dim"]) -> Float[np.ndarray, " cell"]:
    """Length, area or volume, whatever the orientation."""
    if corners.shape[1:] == (3, 2):
        (ax, bx, cx), (ay, by, cy) = corners.T
        return np.abs((bx - ax) * (cy - ay) - (by - ay) * (cx - ax)) / 2
    edges = padded(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)
    if len(edges) == 1:
        return np.linalg.norm(edges[0], axis=1)
    normals = np.cross(edges[0], edges[1])
    if len(edges) == 2:
        return np.linalg.norm(normals, axis=1) / 2
    return np.abs(np.vecdot(normals, edges[2])) / 6


def longest_edges(corners: Float[np.ndarray, "cell corner dim"]) -> Float[np.ndarray, " cell"]:
    edges = (a - b for a, b in itertools.combinations(corners.swapaxes(0, 1), 2))
    return np.sqrt(np.max([np.vecdot(edge, edge) for edge in edges], axis=0))


def corner_sums(
    values: Float[np.ndarray, " cell *component"],
    simplices: Int[np.ndarray, "cell corner"],
    count: int,
) -> Float[np.ndarray, " point *component"]:
    """For each of `count` points, the sum of `values` over the cells that it is a corner of."""
    columns = np.repeat(values.reshape(len(values), -1).T, simplices.shape[1], axis=1)
    sums = [np.bincount(simplices.ravel(), column, minlength=count) for column in columns]
    return np.stack(sums, axis=1).reshape(count, *values.shape[1:])
