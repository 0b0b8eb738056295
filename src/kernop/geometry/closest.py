"""The closest point on a set of facets: points, segments or triangles."""

import numba
import numpy as np
from jaxtyping import Float

from kernop.geometry.tree import Tree, box_square

# Within this share of a facet's size, a point is on its vertex, its edge or the facet itself.
TOUCHING = 1e-6

Vector = tuple[float, float, float]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def signed_distances(
    tree: Tree,
    corners: Float[np.ndarray, "facet corner 3"],
    normals: Float[np.ndarray, "facet part 3"],
    shifts: Float[np.ndarray, "image 3"],
    queries: Float[np.ndarray, "query 3"],
) -> Float[np.ndarray, "query 4"]:
    """For each query, the direction of growing signed distance, and that distance."""
    starts, boxes = tree.starts, tree.boxes
    leaves, last = len(starts) - 1, corners.shape[1] - 1
    table, stack, bounds = np.empty((len(queries), 4)), np.empty(64, np.int64), np.empty(64)
    for query in range(len(queries)):
        best, facet, part, away = np.inf, 0, 0, (0.0, 0.0, 0.0)
        for image in range(len(shifts)):
            x = queries[query, 0] - shifts[image, 0]
            y = queries[query, 1] - shifts[image, 1]
            z = queries[query, 2] - shifts[image, 2]
            stack[0], bounds[0], size = 1, 0.0, 1
            while size:
                size -= 1
                node = stack[size]
                if bounds[size] >= best:
                    continue
                if node < leaves:  # the nearer child goes on top
                    left = box_square(boxes, 2 * node, x, y, z)
                    right = box_square(boxes, 2 * node + 1, x, y, z)
                    stack[size], bounds[size] = 2 * node + (left < right), max(left, right)
                    stack[size + 1], bounds[size + 1] = stack[size] ^ 1, min(left, right)
                    size += 2
                    continue
                for i in range(starts[node - leaves], starts[node - leaves + 1]):
                    a, b = _corner(corners, i, 0), _corner(corners, i, last)
                    if last < 2:
                        offset, bits = _from_segment((x, y, z), a, b, 1, 1 << last)
                    else:
                        offset, bits = _from_triangle((x, y, z), a, _corner(corners, i, 1), b)
                    if _dot(offset, offset) < best:
                        best, facet, part, away = _dot(offset, offset), i, bits, offset

        normal = _corner(normals, facet, part)
        distance = np.sqrt(best) if _dot(away, normal) >= 0 else -np.sqrt(best)
        edge = _minus(_corner(corners, facet, last), _corner(corners, facet, 0), 1.0)
        on_rim = part < normals.shape[1] - 1
        if on_rim and best > TOUCHING**2 * _dot(edge, edge):
            normal = away[0] / distance, away[1] / distance, away[2] / distance
        table[query, 0], table[query, 1], table[query, 2] = normal
        table[query, 3] = distance
    return table


@numba.njit(cache=True, nogil=True)
def _corner(array: np.ndarray, facet: int, corner: int) -> Vector:
    i, j = np.uint64(facet), np.uint64(corner)
    return array[i, j, 0], array[i, j, 1], array[i, j, 2]


@numba.njit(cache=True, nogil=True)
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(cache=True, nogil=True)
def _minus(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] - factor * b[0], a[1] - factor * b[1], a[2] - factor * b[2]


@numba.njit(cache=True, nogil=True)
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _from_segment(p: Vector, a: Vector, b: Vector, bit_a: int, bit_b: int) -> tuple[Vector, int]:
    """p less its closest point, and the bits of the ends that span the part which that is on."""
    edge, offset = _minus(b, a, 1.0), _minus(p, a, 1.0)
    t = min(max(_dot(offset, edge) / (_dot(edge, edge) + 1e-300), 0.0), 1.0)
    return _minus(offset, edge, t), bit_a * (t < 1 - TOUCHING) | bit_b * (t > TOUCHING)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _from_triangle(p: Vector, a: Vector, b: Vector, c: Vector) -> tuple[Vector, int]:
    ab, ac, offset = _minus(b, a, 1.0), _minus(c, a, 1.0), _minus(p, a, 1.0)
    normal = _cross(ab, ac)
    turned, scale = _cross(normal, offset), 1 / _dot(normal, normal)
    s, t = _dot(turned, ac) * scale, -_dot(turned, ab) * scale  # p ≈ a + s ab + t ac
    if s >= 0 and t >= 0 and s + t <= 1:
        bits = 1 * (s + t < 1 - TOUCHING) | 2 * (s > TOUCHING) | 4 * (t > TOUCHING)
        return _minus((0.0, 0.0, 0.0), normal, -_dot(offset, normal) * scale), bits
    best = _from_segment(p, a, b, 1, 2)
    for other in _from_segment(p, a, c, 1, 4), _from_segment(p, b, c, 2, 4):
        if _dot(other[0], other[0]) < _dot(best[0], best[0]):
            best = other
    return best
