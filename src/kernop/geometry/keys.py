"""Sets of whole numbers that are 0 or more: their members, and where each lies."""

import numba
import numpy as np
from jaxtyping import Bool, Int

Keys = Int[np.ndarray, "*point"]
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, whose multiples spread evenly (Fibonacci hashing)


def members(keys: Keys) -> Int[np.ndarray, " member"]:
    """In order, each once, and without the negative ones. np.unique takes five times as long."""
    keys = np.sort(keys, axis=None)
    keys = keys[keys.searchsorted(0) :]
    new = np.ones(len(keys), bool)
    new[1:] = keys[1:] != keys[:-1]
    return keys[new]


def find(known: Keys, keys: Keys) -> Keys:
    """The place of each key among the `known`, or −1."""
    return _find(known, keys.ravel()).reshape(keys.shape)


@numba.njit(cache=True, nogil=True)
def _find(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    size, shift = _table_size(4 * len(known))
    table, places = np.empty(size, np.int32), np.empty(len(keys), np.int32)
    table[:] = -1
    for place in range(len(known)):
        slot = np.int64(np.uint64(known[place]) * GOLDEN >> shift)
        while table[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        table[slot] = place
    for i in range(len(keys)):
        slot = np.int64(np.uint64(keys[i]) * GOLDEN >> shift)
        while table[slot] >= 0 and known[table[slot]] != keys[i]:
            slot = (slot + 1) & (size - 1)
        places[i] = table[slot]
    return places


@numba.njit(cache=True, nogil=True)
def unshared(rows: Int[np.ndarray, "row column"]) -> Bool[np.ndarray, " row"]:
    """Whether no other row is the same."""
    size, shift = _table_size(2 * len(rows))
    table, alone = np.empty(size, np.int64), np.empty(len(rows), np.bool_)
    table[:], alone[:] = -1, True
    for row in range(len(rows)):
        mixed = np.uint64(0)
        for column in range(rows.shape[1]):
            mixed = (mixed + np.uint64(rows[row, column])) * GOLDEN
        slot = np.int64(mixed >> shift)
        while table[slot] >= 0:
            same = True
            for column in range(rows.shape[1]):
                same &= rows[row, column] == rows[table[slot], column]
            if same:
                alone[row] = alone[table[slot]] = False
                break
            slot = (slot + 1) & (size - 1)
        table[slot] = row
    return alone


@numba.njit(cache=True, nogil=True)
def _table_size(least: int) -> tuple[int, np.uint64]:
    """A power of 2, and the shift that leaves so many values of 64 bits."""
    bits = 1
    while 1 << bits < least:
        bits += 1
    return 1 << bits, np.uint64(64 - bits)
