"""A balanced tree of bounding boxes, which every search walks.

Coordinates are padded to three, so that each kernel is compiled once for all dimensions. Node 1 is
the root, node i has the children 2i and 2i + 1, and of L leaves, leaf j is node L + j.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numba
import numpy as np
from jaxtyping import Float, Int

T = TypeVar("T")


class Tree(NamedTuple):
    order: Int[np.ndarray, " item"]  # the caller's number of each item
    centres: Float[np.ndarray, "item 3"]  # in the tree's order
    starts: Int[np.ndarray, " leaf+1"]
    boxes: Float[np.ndarray, "node 6"]  # lower corner, upper corner


def build_tree(items: Float[np.ndarray, "item corner 3"], leaf_size: int) -> Tree:
    """A tree over points (one corner) or simplices, split at the median of the widest axis."""
    count = len(items)
    leaves = 1 << ((count - 1) // leaf_size).bit_length()
    starts = np.arange(leaves + 1) * count // leaves
    rows = np.empty((count, 4))
    rows[:, :3], rows[:, 3] = items.mean(axis=1), np.arange(count)
    _split(rows, starts)
    order = rows[:, 3].astype(np.int64)
    return Tree(order, rows[:, :3].copy(), starts, _boxes(items.take(order, axis=0), starts))


def in_chunks(work: Callable[[slice], T], count: int, size: int) -> list[T]:
    """`work` on consecutive slices, on all cores when there are several slices."""
    if count <= size:
        return [work(slice(0, count))]
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(work, (slice(i, i + size) for i in range(0, count, size))))


@numba.njit(cache=True, nogil=True)
def select(rows: np.ndarray, column: int, start: int, stop: int, rank: int) -> None:
    """Reorder rows[start:stop], four columns wide, so that row `rank` is in its sorted place."""
    while stop - start > 1:
        a, b, c = rows[start, column], rows[rank, column], rows[stop - 1, column]
        pivot = max(min(a, b), min(max(a, b), c))
        below = _partition(rows, column, start, stop, pivot, False)
        if rank < below:
            stop = below
        elif below > start:
            start = below
        else:
            start = _partition(rows, column, start, stop, pivot, True)
            if rank < start:
                return


@numba.njit(cache=True, nogil=True, inline="always")
def _partition(
    rows: np.ndarray, column: int, start: int, stop: int, pivot: float, inclusive: bool
) -> int:
    # Every row is swapped, since a branch here would be mispredicted half of the time.
    front = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key = rows[i, column]
        for j in range(4):
            rows[i, j], rows[front, j] = rows[front, j], rows[i, j]
        front += np.uint64((key < pivot) | (inclusive & (key == pivot)))
    return np.int64(front)  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True)
def _split(rows: np.ndarray, starts: np.ndarray) -> None:
    span = leaves = len(starts) - 1
    while span > 1:
        for first in range(0, leaves, span):
            start, stop = starts[first], starts[first + span]
            widest, width = 0, -1.0
            for axis in range(3):
                low, high = np.inf, -np.inf
                for i in range(start, stop, 1 + (stop - start) // 64):
                    low, high = min(low, rows[i, axis]), max(high, rows[i, axis])
                if high - low > width:
                    widest, width = axis, high - low
            select(rows, widest, start, stop, starts[first + span // 2])
        span //= 2


@numba.njit(cache=True, nogil=True)
def _boxes(items: np.ndarray, starts: np.ndarray) -> np.ndarray:
    leaves = len(starts) - 1
    boxes = np.empty((2 * leaves, 6))
    for node in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            if node < leaves:
                low = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
                high = max(boxes[2 * node, axis + 3], boxes[2 * node + 1, axis + 3])
            else:
                low, high = np.inf, -np.inf
                for i in range(starts[node - leaves], starts[node - leaves + 1]):
                    for j in range(items.shape[1]):
                        low, high = min(low, items[i, j, axis]), max(high, items[i, j, axis])
            boxes[node, axis], boxes[node, axis + 3] = low, high
    return boxes


@numba.njit(cache=True, nogil=True, fastmath=True)
def box_square(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    """The squared distance from a point to a node's box."""
    i = np.uint64(node)
    dx = max(boxes[i, 0] - x, x - boxes[i, 3], 0.0)
    dy = max(boxes[i, 1] - y, y - boxes[i, 4], 0.0)
    dz = max(boxes[i, 2] - z, z - boxes[i, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@numba.njit(cache=True, nogil=True)
def gather(tree: Tree, x: float, y: float, z: float, square: float, found: np.ndarray) -> int:
    """Write the tree positions of the points within √square of (x, y, z); return how many."""
    _, centres, starts, boxes = tree
    leaves, count, node = len(starts) - 1, np.uint64(0), 1
    while True:
        if box_square(boxes, node, x, y, z) <= square:
            if node < leaves:
                node *= 2
                continue
            for i in range(np.uint64(starts[node - leaves]), np.uint64(starts[node - leaves + 1])):
                dx, dy, dz = centres[i, 0] - x, centres[i, 1] - y, centres[i, 2] - z
                found[count] = i
                count += np.uint64(dx * dx + dy * dy + dz * dz <= square)
        while node & 1:
            node >>= 1
        if node == 0:
            return np.int64(count)  # type: ignore[return-value]
        node += 1
