"""The measure of a Voronoi cell, cut off at boundaries and holes, by casting rays.

From its point, a cell reaches r(u) = min_p |p|² / (2 u·p) in the direction u, over the offsets p to
the neighbours. Its measure is the mean of r^dim over a fan of rays, times that of the unit ball.
r(u) is also the radius of the largest empty ball that touches the point on that side, so rays much
longer than the local scale look out of the domain, and the cell is cut across them.
"""

import functools

import numba
import numpy as np
from jaxtyping import Float

CERTAIN = 0.62  # a cell within this share of its neighbourhood is hardly cut by farther points
OPEN = 0.87  # rays longer than this share of the local scale leave the domain
THIN = 0.35  # neighbourhoods less round than this are one row of a stretched mesh
NEAR = 0.55  # neighbours within this share of the local scale show where the boundary runs
RAGGED = 1.5  # the margin past a ragged outline: more suits random points, less suits meshes


@functools.cache
def fan(dim: int, fineness: int) -> Float[np.ndarray, "3 ray"]:
    """Evenly spread directions: in space, a Fibonacci spiral."""
    if dim == 1:
        return np.array([[1, -1], [0, 0], [0, 0]], np.float32)
    steps = np.arange(fineness * (64 if dim == 2 else 256)) + 0.5
    heights = (dim - 2) * (2 * steps / len(steps) - 1)
    angles = 2 * np.pi * steps * (1 / len(steps) if dim == 2 else (np.sqrt(5) - 1) / 2)
    rings = np.sqrt(1 - heights**2)
    return np.array([rings * np.cos(angles), rings * np.sin(angles), heights], np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def cast_rays(
    offsets: Float[np.ndarray, "query neighbour 3"],
    radii: Float[np.ndarray, " query"],
    gaps: Float[np.ndarray, "query 2 3"],
    boxed: bool,
    rays: Float[np.ndarray, "3 ray"],
    dim: int,
    rows: np.ndarray,
    table: Float[np.ndarray, "point 3"],
) -> np.ndarray:
    """Fill `rows` of `table` with (mean r^dim, max r, scale); tell which need more neighbours.

    Offsets are in units of `radii`. `gaps` are the distances to the faces of the bounding box,
    which are walls if `boxed`. A scale is stored negative while the neighbourhood is thin.
    """
    zero, one, doubtful = np.float32(0), np.float32(1), np.empty(len(rows), np.bool_)
    ux, uy, uz = rays[0], rays[1], rays[2]
    inverse = np.empty(len(ux), np.float32)  # 1 / r(u)
    bits = inverse.view(np.int32)  # ordered as the floats are, and their minimum vectorises
    for query in range(len(rows)):
        row, radius = rows[query], radii[query]
        settled = table[row, 2] > 0
        scale = table[row, 2] / radius if settled else 1.0
        rim = np.float32(1 / (OPEN * scale))
        for ray in range(len(ux)):
            inverse[ray] = rim
        for i in range(0, offsets.shape[1], 4):
            a, b = _bisector(offsets, query, i), _bisector(offsets, query, i + 1)
            c, d = _bisector(offsets, query, i + 2), _bisector(offsets, query, i + 3)
            for ray in range(len(ux)):
                u = ux[ray], uy[ray], uz[ray]
                inverse[ray] = max(inverse[ray], _dot(a, u), _dot(b, u), _dot(c, u), _dot(d, u))
        if boxed:
            _cut_to_box(inverse, rays, gaps, query, radius)

        longest = _smallest(bits)
        doubtful[query] = not settled and longest * CERTAIN < 1
        thin = doubtful[query] and _roundness(offsets[query], dim) < THIN
        if longest <= rim:
            nx = ny = nz = 0.0
            for ray in range(len(ux)):
                if inverse[ray] <= rim:
                    nx, ny, nz = nx + ux[ray], ny + uy[ray], nz + uz[ray]
            length = np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-9
            normal = nx / length, ny / length, nz / length
            margin = _margin(offsets[query], normal, scale, RAGGED if dim > 1 else 0.0)
            for ray in range(len(ux)):
                inverse[ray] = max(inverse[ray], _dot(normal, (ux[ray], uy[ray], uz[ray])) / margin)
        if not boxed:
            _cut_to_box(inverse, rays, gaps, query, radius)

        total = zero
        for ray in range(len(ux)):
            r = one / inverse[ray]
            total += r * (r if dim > 1 else one) * (r if dim > 2 else one)
        table[row, 0] = total / len(ux) * radius**dim
        table[row, 1] = radius / _smallest(bits)
        table[row, 2] = -radius if thin else scale * radius
    return doubtful


@numba.njit(cache=True, nogil=True, fastmath=True)
def _dot(a: tuple, b: tuple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _bisector(offsets: np.ndarray, query: int, neighbour: int) -> tuple:
    """The a of the plane a·x = 1 half-way to a neighbour; zero for an unused row."""
    i, j = np.uint64(query), np.uint64(neighbour)
    p = offsets[i, j, 0], offsets[i, j, 1], offsets[i, j, 2]
    factor = np.float32(2) / (_dot(p, p) + np.float32(1e-24))
    return p[0] * factor, p[1] * factor, p[2] * factor


@numba.njit(cache=True, nogil=True)
def _smallest(bits: np.ndarray) -> float:
    smallest = bits[0]
    for ray in range(len(bits)):
        smallest = min(smallest, bits[ray])
    return np.int32(smallest).view(np.float32)  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cut_to_box(
    inverse: np.ndarray, rays: np.ndarray, gaps: np.ndarray, query: int, radius: float
) -> None:
    for side in range(2):
        for axis in range(3):
            if gaps[query, side, axis] < radius:
                factor = np.float32((2 * side - 1) / max(gaps[query, side, axis] / radius, 1e-9))
                for ray in range(len(inverse)):
                    inverse[ray] = max(inverse[ray], factor * rays[axis, ray])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _roundness(offsets: np.ndarray, dim: int) -> float:
    """det C / (tr C / dim)^dim for the second moments C: 1 for a ball, 0 for a flat set."""
    xx = yy = zz = xy = xz = yz = 0.0
    for i in range(len(offsets)):
        x, y, z = offsets[i, 0], offsets[i, 1], offsets[i, 2]
        xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
        xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
    mean = (xx + yy + zz) / dim
    yy, zz = yy if dim > 1 else mean, zz if dim > 2 else mean
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    return determinant / mean**3


@numba.njit(cache=True, nogil=True)
def _margin(offsets: np.ndarray, normal: tuple, scale: float, ragged: float) -> float:
    """How far the domain reaches past an outermost point, along the outward normal.

    The vertices of a mesh lie on the boundary, level with their neighbours. Scattered points stop
    short of it, which shows in a ragged outline.
    """
    height, slope, nearest = 1e-9, -1.0, 1.0
    for i in range(len(offsets)):
        p = offsets[i, 0], offsets[i, 1], offsets[i, 2]
        length, rise = np.sqrt(_dot(p, p)), _dot(p, normal)
        if 0 < length < NEAR * scale:
            height = max(height, rise)
        if 0 < length < 1.01 * scale:
            slope, nearest = max(slope, rise / length), min(nearest, length)
    return min(max(height, ragged * scale * min(slope * slope, 0.2)), 2 * nearest)
