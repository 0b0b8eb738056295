"""The sum over neighbours, z[x, k, c] = Σ_y h[(x, y), k] v[y, c], and its gradient, in Triton.

A launch covers `count` items from `start`, and z begins at the first of them. Each number of a
result is stored once, by one program, and no kernel reads what it writes, so there is no race.
Every index that is multiplied by a width has 64 bits.
"""

import triton
import triton.language as tl

# Triton would compile a kernel again whenever one of these became 1 or a multiple of 16.
_kernel = triton.jit(
    do_not_specialize=["start", "count", "targets", "source_count", "copy_rows", "edges", "first"]
)


@triton.jit
def _tile(array, rows, real, columns, WIDTH: tl.constexpr):
    """array[rows, columns], with zeros for rows that are not real and beyond the width."""
    inside = real[:, None] & (columns < WIDTH)[None, :]
    return tl.load(array + rows[:, None] * WIDTH + columns[None, :], inside, 0)


@triton.jit
def _store(array, rows, real, columns, WIDTH: tl.constexpr, tile):
    inside = real[:, None] & (columns < WIDTH)[None, :]
    tl.store(array + rows[:, None] * WIDTH + columns[None, :], tile, inside)


@triton.jit
def _split(index, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """Take a block of columns off a program's number. Neighbours in number share their edges."""
    blocks: tl.constexpr = (WIDTH + BLOCK - 1) // BLOCK
    return index // blocks, index % blocks * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def _row(rows, edge, real):
    row = edge
    if rows is not None:
        row = tl.load(rows + edge, real, 0).to(tl.int64)
    return row


@_kernel
def gather_wide(
    offsets, sources, rows, h, v, z, start, targets, source_count, copy_rows,
    SIZE: tl.constexpr, CHANNELS: tl.constexpr,
    K: tl.constexpr, C: tl.constexpr, EDGES: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """One K × C tile of one item's sums, as products hᵀ v over blocks of its edges."""
    index, c = _split(tl.program_id(0), CHANNELS, C)
    index, k = _split(index, SIZE, K)
    item = index.to(tl.int64)
    copy, x = (start + item) // targets, (start + item) % targets
    low, high = tl.load(offsets + x), tl.load(offsets + x + 1)
    total = tl.zeros((K, C), z.dtype.element_ty)
    for block in range(low, high, EDGES):
        edge = block + tl.arange(0, EDGES).to(tl.int64)
        real = edge < high
        left = _tile(h, copy * copy_rows + _row(rows, edge, real), real, k, SIZE)
        right = _tile(v, copy * source_count + tl.load(sources + edge, real, 0), real, c, CHANNELS)
        total = tl.dot(tl.trans(left), right, total, PRECISION, out_dtype=total.dtype)
    _store(z, item * SIZE + k, k < SIZE, c, CHANNELS, total)


@_kernel
def gather_narrow(
    offsets, sources, rows, h, v, z, start, count, targets, source_count, copy_rows,
    SIZE: tl.constexpr, CHANNELS: tl.constexpr,
    K: tl.constexpr, C: tl.constexpr, ITEMS: tl.constexpr, EDGES: tl.constexpr,
):  # fmt: skip
    """C channels of several items' sums, as outer products, for a basis too narrow for `dot`."""
    index, c = _split(tl.program_id(0), CHANNELS, C)
    # Three axes throughout, so that all loads have one layout and threads exchange nothing.
    item = index.to(tl.int64) * ITEMS + tl.arange(0, ITEMS)[:, None, None]
    k, c = tl.arange(0, K)[None, :, None], c[None, None, :]
    copy, x = (start + item) // targets, (start + item) % targets
    low, high = tl.load(offsets + x, item < count, 0), tl.load(offsets + x + 1, item < count, 0)
    total = tl.zeros((ITEMS, K, C), z.dtype.element_ty)
    for block in range(0, tl.max(high - low), EDGES):
        # Unrolled, so that the loads of several edges are under way at once.
        for slot in tl.static_range(EDGES):
            edge = low + block + slot
            real = edge < high
            row = copy * copy_rows + _row(rows, edge, real)
            source = copy * source_count + tl.load(sources + edge, real, 0)
            left = tl.load(h + row * SIZE + k, real & (k < SIZE), 0)
            total += left * tl.load(v + source * CHANNELS + c, real & (c < CHANNELS), 0)
    inside = (item < count) & (k < SIZE) & (c < CHANNELS)
    tl.store(z + (item * SIZE + k) * CHANNELS + c, total, inside)


@_kernel
def correlate(
    offsets, sources, v, dz, dh, start, targets, source_count, edges, first,
    SIZE: tl.constexpr, CHANNELS: tl.constexpr,
    K: tl.constexpr, C: tl.constexpr, EDGES: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """K columns of dh[(x, y), k] = Σ_c dz[x, k, c] v[y, c] for one item; dh begins at `first`."""
    index, k = _split(tl.program_id(0), SIZE, K)
    item, c = index.to(tl.int64), tl.arange(0, C)
    copy, x = (start + item) // targets, (start + item) % targets
    low, high = tl.load(offsets + x), tl.load(offsets + x + 1)
    # Mostly all the channels fit one tile, and dz is then read once for all the edges.
    leading = tl.trans(_tile(dz, item * SIZE + k, k < SIZE, c, CHANNELS))
    for block in range(low, high, EDGES):
        edge = block + tl.arange(0, EDGES).to(tl.int64)
        real = edge < high
        source = copy * source_count + tl.load(sources + edge, real, 0)
        left = _tile(v, source, real, c, CHANNELS)
        total = tl.dot(left, leading, None, PRECISION, out_dtype=left.dtype)
        for column in range(C, CHANNELS, C):
            left = _tile(v, source, real, column + c, CHANNELS)
            right = _tile(dz, item * SIZE + k, k < SIZE, column + c, CHANNELS)
            total = tl.dot(left, tl.trans(right), total, PRECISION, out_dtype=left.dtype)
        _store(dh, copy * edges + edge - first, real, k, SIZE, total)
