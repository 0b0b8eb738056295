"""The sum over neighbours, z[x, k, c] = Σ_y h[(x, y), k] v[y, c], and its two gradients, in Numba.

Item b * targets + x is target x of copy b. A loop covers the items `bounds[0]` to `bounds[-1]`,
and z starts at the first of them. The bounds between cut them into parts, one for each thread.
One part runs without the thread pool, so a forked worker with one thread is safe.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from kernop.integral import tiles
from kernop.integral.tiles import DOT_WIDTH, Shape

_DOT_SHAPE = tiles.tile_shape(DOT_WIDTH, DOT_WIDTH)

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]  # offsets, sources, rows (may be empty)


class Sizes(NamedTuple):
    basis: int
    channels: int
    basis_stride: int  # from one copy's basis to the next; 0 where they share it
    sources: int


@njit(cache=True)
def cut(offsets: np.ndarray, start: int, stop: int, parts: int) -> np.ndarray:
    """The bounds of `parts` runs of items of equal work; an item's work is its edges plus one."""
    targets = len(offsets) - 1
    copy_work = offsets[targets] + targets
    first = start // targets * copy_work + offsets[start % targets] + start % targets
    last = stop // targets * copy_work + offsets[stop % targets] + stop % targets
    bounds = np.empty(parts + 1, np.int64)
    for part in range(parts + 1):
        copy, work = divmod(first + (last - first) * part // parts, copy_work)
        low, high = 0, targets
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if offsets[middle] + middle < work else (low, middle)
        bounds[part] = copy * targets + low
    return bounds


@njit(cache=True)
def sweep_part(
    shape: Shape,
    edges: Edges,
    sizes: Sizes,
    h: np.ndarray,
    v: np.ndarray,
    z: np.ndarray,
    items: tuple[int, int, int],
    v_shift: int,
    adjoint: bool,
) -> None:
    offsets, sources, rows = edges
    basis, channels, basis_stride, source_count = sizes
    height, lanes = tiles.extents(shape)
    start, first, last = items
    copy, x = divmod(first, len(offsets) - 1)
    for item in range(first, last):
        incoming = range(np.uint64(offsets[x]), np.uint64(offsets[x + 1]))
        for k in range(0, basis, height):
            for c in range(0, channels, lanes):
                h_at = copy * basis_stride + k
                v_at = copy * source_count * channels + c + v_shift
                z_at = ((item - start) * basis + k) * channels + c
                if adjoint:
                    tile = tiles.load(shape, z, z_at, channels)
                    for e in incoming:
                        i = h_at + (rows[e] if len(rows) else np.int64(e)) * basis
                        tiles.add_combination(tile, h, i, v, v_at + sources[e] * channels)
                else:
                    tile = tiles.zeros(shape, v)
                    for e in incoming:
                        i = h_at + (rows[e] if len(rows) else np.int64(e)) * basis
                        tile = tiles.add_outer(tile, h, i, 1, v, v_at + sources[e] * channels)
                    tiles.store(tile, z, z_at, channels)
        copy, x = (copy, x + 1) if x + 2 < len(offsets) else (copy + 1, 0)


@njit(cache=True, parallel=True)
def sweep(
    shape: Shape,
    edges: Edges,
    sizes: Sizes,
    h: np.ndarray,
    v: np.ndarray,
    z: np.ndarray,
    bounds: np.ndarray,
    places: np.ndarray,
    spare: np.ndarray,
    adjoint: bool,
) -> None:
    """Write z from v or, if `adjoint`, add the gradient that z holds to v.

    In the adjoint, parts whose sources overlap write to `spare` instead; see `separate`.
    """
    if len(bounds) == 2:
        sweep_part(
            shape, edges, sizes, h, v, z, (bounds[0], bounds[0], bounds[1]), np.int64(0), adjoint
        )
        return
    for part in prange(len(bounds) - 1):
        items = bounds[0], bounds[part], bounds[part + 1]
        if adjoint and places[part, 2] >= 0:
            shift = places[part, 2] - places[part, 0]
            sweep_part(shape, edges, sizes, h, spare, z, items, shift, adjoint)
        else:
            sweep_part(shape, edges, sizes, h, v, z, items, np.int64(0), adjoint)


@njit(cache=True)
def separate(edges: Edges, sizes: Sizes, bounds: np.ndarray) -> tuple[np.ndarray, int]:
    """Keep the parts of an adjoint sweep from writing to the same place.

    Gives, for each part, the span of v that it adds to and where that span starts in the spare
    array (-1 if no earlier part touches it), and the length of the spare array.
    """
    offsets, sources, _ = edges
    targets = len(offsets) - 1
    places = np.empty((len(bounds) - 1, 3), np.int64)
    taken = spare = 0
    for part in range(len(places)):
        copy, x = divmod(bounds[part], targets)
        last_copy, last_x = divmod(max(bounds[part + 1] - 1, bounds[part]), targets)
        low, high = 0, sizes.sources - 1
        if copy == last_copy and bounds[part + 1] > bounds[part]:
            low, high = high, low
            for source in sources[offsets[x] : offsets[last_x + 1]]:
                low, high = min(low, source), max(high, source)
        low = (copy * sizes.sources + low) * sizes.channels
        high = (last_copy * sizes.sources + high + 1) * sizes.channels
        overlaps = low < min(taken, high) and bounds[part + 1] > bounds[part]
        places[part, 0], places[part, 1], places[part, 2] = low, high, spare if overlaps else -1
        spare += high - low if overlaps else 0
        taken = max(taken, high)
    return places, spare


@njit(cache=True)
def _correlate(
    edges: Edges,
    sizes: Sizes,
    dh: np.ndarray,
    v: np.ndarray,
    dz: np.ndarray,
    items: tuple[int, int, int],
) -> None:
    offsets, sources, _ = edges
    basis, channels, _, source_count = sizes
    start, first, last = items
    copy, x = divmod(start, len(offsets) - 1)
    first_edge = copy * len(sources) + offsets[x]
    for item in range(first, last):
        copy, x = divmod(item, len(offsets) - 1)
        for k in range(0, basis, DOT_WIDTH):
            z_at = ((item - start) * basis + k) * channels
            for e in range(np.uint64(offsets[x]), np.uint64(offsets[x + 1])):
                v_at = (copy * source_count + sources[e]) * channels
                tile = tiles.zeros(_DOT_SHAPE, v)
                for c in range(0, channels, DOT_WIDTH):
                    tile = tiles.add_products(tile, dz, z_at + c, channels, v, v_at + c)
                edge = copy * len(sources) + np.int64(e) - first_edge
                tiles.store_row_sums(tile, dh, edge * basis + k)


@njit(cache=True, parallel=True)
def correlate(
    edges: Edges, sizes: Sizes, dh: np.ndarray, v: np.ndarray, dz: np.ndarray, bounds: np.ndarray
) -> None:
    """Write dh[copy, edge, k] = Σ_c dz[x, k, c] v[y, c]; dh starts at the first item's edges."""
    if len(bounds) == 2:
        _correlate(edges, sizes, dh, v, dz, (bounds[0], bounds[0], bounds[1]))
        return
    for part in prange(len(bounds) - 1):
        _correlate(edges, sizes, dh, v, dz, (bounds[0], bounds[part], bounds[part + 1]))
