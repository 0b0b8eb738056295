"""Cut pieces across their longest edge until they are small.

A piece is a few rows, each of which starts with a position. Edge e runs from row `edges[e, 0]` to
row `edges[e, 1]`. Where that is −1 the piece is a box round row 0, and the edge is the row itself.
"""

import numba
import numpy as np
from jaxtyping import Float, Int

Pieces = Float[np.ndarray, "piece row column"]
Edges = Int[np.ndarray, "edge 2"]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def longest_edges(
    pieces: Pieces, edges: Edges, spacing: Float[np.ndarray, " dim"], unit: float
) -> tuple[Float[np.ndarray, " piece"], Int[np.ndarray, " piece"]]:
    """Their lengths in spacings, and their numbers. Those within a millionth of a `unit` tie."""
    lengths, numbers = np.empty(len(pieces)), np.empty(len(pieces), np.int64)
    for piece in range(len(pieces)):
        longest, best, number = 0.0, -1.0, 0
        for edge in range(len(edges)):
            a, b, square = np.uint64(edges[edge, 0]), edges[edge, 1], 0.0
            for axis in range(len(spacing)):
                end = pieces[piece, b, axis] if b >= 0 else 0.0
                square += ((pieces[piece, a, axis] - end) / spacing[axis]) ** 2
            length = np.sqrt(square)
            # Rounded, so that units do not decide which of two equal edges is cut.
            rounded = np.rint(length / unit * 1e6)
            number = edge if rounded > best else number
            longest, best = max(longest, length), max(best, rounded)
        lengths[piece], numbers[piece] = longest, number
    return lengths, numbers


@numba.njit(cache=True, nogil=True)
def halves(pieces: Pieces, which: Int[np.ndarray, " cut"], across: Edges) -> Pieces:
    """The first halves of some pieces, and then the second."""
    count, (_, rows, columns) = len(which), pieces.shape
    cut = np.empty((2 * count, rows, columns))
    for i in range(count):
        piece, a, b = np.uint64(which[i]), across[i, 0], across[i, 1]
        first, second = np.uint64(i), np.uint64(count + i)
        for row in range(rows):
            for k in range(columns):
                cut[first, row, k] = cut[second, row, k] = pieces[piece, row, k]
        for k in range(columns):
            if b >= 0:
                cut[first, a, k] = cut[second, b, k] = (
                    pieces[piece, a, k] + pieces[piece, b, k]
                ) / 2
            else:
                cut[first, a, k] = cut[second, a, k] = pieces[piece, a, k] / 2
                cut[first, 0, k] -= pieces[piece, a, k] / 4
                cut[second, 0, k] += pieces[piece, a, k] / 4
    return cut


@numba.njit(cache=True, nogil=True)
def row_means(pieces: Pieces, first: int, stop: int) -> Float[np.ndarray, "piece column"]:
    """Of these columns. NumPy reduces a short axis ten times as slowly."""
    means, share = np.empty((len(pieces), stop - first)), 1 / pieces.shape[1]
    for piece in range(len(pieces)):
        for k in range(stop - first):
            total = 0.0
            for row in range(pieces.shape[1]):
                total += pieces[piece, row, np.uint64(first + k)]
            means[piece, k] = total * share
    return means
