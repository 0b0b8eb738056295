"""Sparse matrices in float32 and int32. Making one of SciPy's costs as much as 10,000 entries."""

import numba
import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from kernop.geometry.keys import Keys

# A matrix by rows: its entries, their columns, and where each row starts.
Packed = tuple[Float[np.ndarray, " entry"], Int[np.ndarray, " entry"], Int[np.ndarray, " bound"]]


def packed(entries: Float[np.ndarray, "row entry"], columns: Keys) -> Packed:
    """Without the zeros, and without what has a negative column."""
    return _packed(
        np.ascontiguousarray(entries, np.float32), np.ascontiguousarray(columns, np.int32)
    )


def sparse_rows(entries: Float[np.ndarray, "row entry"], columns: Keys, width: int) -> csr_array:
    """The matrix with these entries in these columns of each row."""
    return csr_array(packed(entries, columns), shape=(len(entries), width))


def selection(which: Keys, width: int, below: Packed | None = None) -> csr_array:
    """These rows of the identity, and then the rows `below`."""
    data, columns, starts = below or ((), (), np.zeros(1, np.int32))
    arrays = (
        np.concatenate([np.ones(len(which), np.float32), data], dtype=np.float32),
        np.concatenate([which, columns], dtype=np.int32, casting="unsafe"),
        np.concatenate([np.arange(len(which)), starts + len(which)], dtype=np.int32),
    )
    return csr_array(arrays, shape=(len(arrays[2]) - 1, width))


@numba.njit(cache=True, nogil=True)
def _packed(entries: np.ndarray, columns: np.ndarray) -> Packed:
    starts, count = np.empty(len(entries) + 1, np.int32), 0
    starts[0] = 0
    for row in range(len(entries)):
        for j in range(entries.shape[1]):
            count += (entries[row, j] != 0) & (columns[row, j] >= 0)
        starts[row + 1] = count
    data, indices = np.empty(count, np.float32), np.empty(count, np.int32)
    for row in range(len(entries)):
        place = np.uint64(starts[row])
        for j in range(entries.shape[1]):
            if entries[row, j] != 0 and columns[row, j] >= 0:
                data[place], indices[place] = entries[row, j], columns[row, j]
                place += np.uint64(1)
    return data, indices, starts


@numba.njit(cache=True, nogil=True)
def transposition(
    starts: Int[np.ndarray, " bound"], columns: Int[np.ndarray, " entry"], width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transpose's starts and columns, and which entry each of its own is."""
    bounds, rows = np.empty(width + 2, np.int64), np.empty(len(columns), np.int32)
    bounds[:], order = 0, np.empty(len(columns), np.int64)
    for entry in range(len(columns)):
        bounds[columns[entry] + 2] += 1
    for column in range(width):
        bounds[column + 2] += bounds[column + 1]
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place = bounds[columns[entry] + 1]
            rows[place], order[place], bounds[columns[entry] + 1] = row, entry, place + 1
    return bounds[:-1], rows, order
