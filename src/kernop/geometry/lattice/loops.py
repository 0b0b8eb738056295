"""The compiled loops of a lattice. Each is compiled once, for every dimension.

`axes` has a row for each axis: the origin, the spacing, the count, and 1 if it is periodic.
"""

import numba
import numpy as np
from jaxtyping import Float, Float32, Int

# In spacings. A point this near a lattice line lies on it, also after storage in float32.
SNAP = 1e-3


@numba.njit(cache=True, nogil=True, error_model="numpy")
def locate(
    axes: Float[np.ndarray, "dim 4"], points: Float[np.ndarray, "point dim"]
) -> tuple[Int[np.ndarray, "point corner"], Float32[np.ndarray, "point dim"]]:
    dim = len(axes)
    corners = np.empty((len(points), 1 << dim), np.int64)
    fractions = np.empty((len(points), dim), np.float32)
    corners[:, 0] = 0
    for axis in range(dim):
        origin, spacing, count = axes[axis, 0], axes[axis, 1], np.int64(axes[axis, 2])
        periodic, half = axes[axis, 3] > 0, 1 << (dim - 1 - axis)
        for i in range(len(points)):
            u = (points[i, axis] - origin) / spacing
            u = np.rint(u) if abs(u - np.rint(u)) < SNAP else u
            cell = np.floor(u) if periodic else min(max(np.floor(u), 0.0), count - 2.0)
            fractions[i, axis] = u - cell
            low = np.int64(cell) % count if periodic else np.int64(cell)
            high = low + 1 if low + 1 < count else 0
            for pair in range(1 << axis):
                corner = np.uint64(2 * half * pair)
                key = corners[i, corner] * count
                corners[i, corner], corners[i, corner + np.uint64(half)] = key + low, key + high
    return corners, fractions


@numba.njit(cache=True, nogil=True, error_model="numpy")
def nearest(
    axes: Float[np.ndarray, "dim 4"], points: Float[np.ndarray, "point dim"]
) -> Int[np.ndarray, " point"]:
    keys = np.empty(len(points), np.int64)
    keys[:] = 0
    for axis in range(len(axes)):
        origin, spacing, count = axes[axis, 0], axes[axis, 1], np.int64(axes[axis, 2])
        for i in range(len(points)):
            index = np.int64(np.rint((points[i, axis] - origin) / spacing))
            index = index % count if axes[axis, 3] else min(max(index, np.int64(0)), count - 1)
            keys[i] = keys[i] * count + index
    return keys


@numba.njit(cache=True, nogil=True, error_model="numpy")
def around(
    axes: Float[np.ndarray, "dim 4"],
    indices: Int[np.ndarray, "point dim"],
    offsets: Int[np.ndarray, "offset dim"],
) -> Int[np.ndarray, "point offset"]:
    keys = np.empty((len(indices), len(offsets)), np.int64)
    keys[:] = 0
    for axis in range(len(axes)):
        count, periodic = np.int64(axes[axis, 2]), axes[axis, 3] > 0
        for i in range(len(indices)):
            for j in range(len(offsets)):
                moved = indices[i, axis] + offsets[j, axis]
                if periodic and not 0 <= moved < count:
                    moved %= count
                inside = 0 <= moved < count and keys[i, j] >= 0
                keys[i, j] = keys[i, j] * count + moved if inside else -1
    return keys


@numba.njit(cache=True, nogil=True)
def corner_weights(
    fractions: Float32[np.ndarray, "point dim"],
) -> Float32[np.ndarray, "point corner"]:
    """The multilinear weights of a cell's corners, for points so far across it."""
    count, dim = fractions.shape
    weights = np.empty((count, 1 << dim), np.float32)
    weights[:, 0] = 1
    for axis in range(dim):
        half = 1 << (dim - 1 - axis)
        for pair in range(1 << axis):
            low, high = np.uint64(2 * half * pair), np.uint64(2 * half * pair + half)
            for i in range(count):
                t, weight = fractions[i, axis], weights[i, low]
                weights[i, low], weights[i, high] = weight * (np.float32(1) - t), weight * t
    return weights
