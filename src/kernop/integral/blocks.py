"""Dense arithmetic on a block of nodes that fits the cache. Arrays are flat and float32."""

import numpy as np
from numba import njit

from kernop.integral import tiles
from kernop.integral.loops import Sizes

LANES = 16
ONE_ROW, FOUR_ROWS, FIVE_ROWS, SIX_ROWS = (tiles.tile_shape(rows, LANES) for rows in (1, 4, 5, 6))
_ONE = np.ones(1, np.float32)


@njit(cache=True, fastmath=True)
def activate(source: np.ndarray, target: np.ndarray) -> None:
    """target = σ(source), for the σ of `program.activation`."""
    for i in range(len(source)):
        t = min(max(source[i], np.float32(-2)), np.float32(2))
        target[i] = source[i] * (np.float32(0.5) + t * (np.float32(0.375) - t * t / np.float32(32)))


@njit(cache=True, fastmath=True)
def times_slope(source: np.ndarray, target: np.ndarray) -> None:
    """target *= σ′(source)"""
    for i in range(len(source)):
        t = min(max(source[i], np.float32(-2)), np.float32(2))
        target[i] *= np.float32(0.5) + t * (np.float32(0.75) - t * t / np.float32(8))


@njit(cache=True, fastmath=True)
def add(source: np.ndarray, other: np.ndarray, target: np.ndarray) -> None:
    """target = source + other, or a copy of source if other is empty."""
    if len(other):
        for i in range(len(source)):
            target[i] = source[i] + other[i]
    else:
        for i in range(len(source)):
            target[i] = source[i]


@njit(cache=True)
def multiply(
    z: np.ndarray, matrix: np.ndarray, bias: np.ndarray, y: np.ndarray, rows: int, width: int
) -> None:
    """y = z matrix + bias, for `rows` rounded up to whole tiles."""
    depth = len(matrix) // width
    for column in range(0, width, LANES):
        for row in range(0, rows, 6):
            tile = tiles.load(SIX_ROWS, bias, column, 0) if len(bias) else tiles.zeros(SIX_ROWS, z)
            for k in range(depth):
                tile = tiles.add_outer(tile, z, row * depth + k, depth, matrix, k * width + column)
            tiles.store(tile, y, row * width + column, width)


@njit(cache=True)
def add_correlation(
    x: np.ndarray, z: np.ndarray, sums: np.ndarray, rows: int, width: int, sizes: Sizes
) -> None:
    """sums[k, c, j] += Σ_row x[row, c] z[row, k, j]"""
    basis, channels = sizes.basis, sizes.channels
    for k in range(basis):
        for j in range(0, channels, LANES):
            for c in range(0, width, 4):
                at = (k * width + c) * channels + j
                tile = tiles.load(FOUR_ROWS, sums, at, channels)
                for row in range(rows):
                    z_at = (row * basis + k) * channels + j
                    tile = tiles.add_outer(tile, x, row * width + c, 1, z, z_at)
                tiles.store(tile, sums, at, channels)


@njit(cache=True)
def add_rows(values: np.ndarray, sums: np.ndarray) -> None:
    """sums[c] += Σ_row values[row, c]"""
    for column in range(0, len(sums), LANES):
        tile = tiles.load(ONE_ROW, sums, column, 0)
        for at in range(column, len(values), len(sums)):
            tile = tiles.add_outer(tile, _ONE, 0, 0, values, at)
        tiles.store(tile, sums, column, 0)
