"""Exact radius search between two sets of points."""

from dataclasses import dataclass

import numba
import numpy as np
from jaxtyping import Float, Int32, Int64
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry.checks import checked_period, checked_points
from kernop.geometry.memory import memory_limit
from kernop.geometry.periodic import image_shifts, wrapped
from kernop.geometry.simplices import padded
from kernop.geometry.tree import Tree, build_tree, gather

# An index, and the least that any use of an edge keeps beside it.
BYTES_PER_EDGE = 16


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The sources of target t are `sources[offsets[t]:offsets[t + 1]]`, in ascending order."""

    offsets: Int64[np.ndarray, " target+1"]
    sources: Int32[np.ndarray, " edge"]


def radius_search(
    sources: Float[np.ndarray, "source dim"],
    targets: Float[np.ndarray, "target dim"],
    radius: float,
    *,
    period: ArrayLike | None = None,
) -> Neighbours:
    """Every pair at most `radius` apart, each once, with no cap.

    The rim is widened by 1e-9 of the radius and by the rounding of the coordinates, so that points
    exactly on it count in any units. Cost: O((S + T) log T + E).
    """
    if not radius >= 0:
        raise KernopError(f"The radius is {radius}. Give a length of 0 or more.")
    offsets = np.zeros(len(targets) + 1, np.int64)
    if len(sources) == 0 or len(targets) == 0:
        return Neighbours(offsets, np.empty(0, np.int32))
    sources, targets = checked_points(sources), checked_points(targets)
    if sources.shape[1] != targets.shape[1]:
        raise KernopError(
            f"The sources have {sources.shape[1]} coordinates and the targets "
            f"{targets.shape[1]}. Give both in the same space."
        )
    lengths = checked_period(period, sources.shape[1])
    square = (radius * (1 + 1e-9) + 1e-15 * np.abs(sources).max()) ** 2
    tree = build_tree(padded(wrapped(targets, lengths))[:, None], 32)
    queries, shifts = padded(wrapped(sources, lengths)), padded(image_shifts(lengths))

    def count(queries: np.ndarray) -> np.ndarray:
        degrees = np.zeros(len(targets), np.int64)
        _scatter(tree, queries, shifts, square, degrees, np.empty(0, np.int32))
        return degrees

    if len(sources) * len(targets) > edge_limit():
        # Counting a hopeless graph would take minutes; a few sources show it at once.
        pilot = queries[:: 1 + len(queries) // 256].copy()
        estimate = count(pilot).sum() * (len(queries) / len(pilot))
        if estimate > 2 * edge_limit():
            raise _too_many(estimate, radius)
    offsets[1 + tree.order] = count(queries)
    np.cumsum(offsets, out=offsets)
    if offsets[-1] > edge_limit():
        raise _too_many(offsets[-1], radius)
    edges = np.empty(offsets[-1], np.int32)
    _scatter(tree, queries, shifts, square, offsets[tree.order], edges)
    return Neighbours(offsets, edges)


def edge_limit() -> int:
    return memory_limit() // BYTES_PER_EDGE


def _too_many(edges: float, radius: float) -> KernopError:
    return KernopError(
        f"A radius of {radius:g} gives about {edges:.2g} edges, and memory holds "
        f"{edge_limit():.2g}. Use a smaller radius or fewer nodes, or search the targets in chunks."
    )


@numba.njit(cache=True, nogil=True)
def _scatter(
    tree: Tree,
    sources: np.ndarray,
    shifts: np.ndarray,
    square: float,
    cursors: np.ndarray,
    edges: np.ndarray,
) -> None:
    """Append each source to the rows of its targets, which leaves the rows sorted.

    `cursors` are in the tree's order. With no `edges` to fill, they only count.
    """
    found = np.empty(len(cursors), np.uint64)
    latest = np.full(len(cursors), -1, np.int32)
    for source in range(len(sources)):
        for image in range(len(shifts)):
            x = sources[source, 0] + shifts[image, 0]
            y = sources[source, 1] + shifts[image, 1]
            z = sources[source, 2] + shifts[image, 2]
            for i in range(gather(tree, x, y, z, square, found)):
                target = found[i]
                if latest[target] != source:  # a wide ball holds several images of a target
                    latest[target] = source
                    if len(edges):
                        edges[cursors[target]] = source
                    cursors[target] += 1
