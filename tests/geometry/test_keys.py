from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from kernop.geometry.keys import find, members, unshared
from kernop.geometry.sparse import selection, sparse_rows, transposition


@pytest.mark.parametrize("step", [1, 2**20, 2**50])
@pytest.mark.parametrize("count", [0, 1, 300])
def test_keys_are_found_however_they_are_spaced(rng, step, count):
    given, keys = rng.integers(-5, 400, count) * step, np.arange(-2, 400).reshape(-1, 2) * step
    known = members(given)
    assert known.tolist() == sorted({key for key in given.tolist() if key >= 0})
    places = {key: place for place, key in enumerate(known.tolist())}
    assert find(known, keys).tolist() == [[places.get(k, -1) for k in row] for row in keys.tolist()]


def test_a_row_is_unshared_only_if_it_occurs_once(rng):
    rows = rng.integers(0, 8, (600, 3))
    counts = Counter(map(tuple, rows.tolist()))
    assert unshared(rows).tolist() == [counts[tuple(row)] == 1 for row in rows.tolist()]


def test_sparse_rows_their_transpose_and_a_selection_above_them():
    matrix = sparse_rows(np.array([[1, 0, 2], [3, 4, 5]]), np.array([[3, 1, 0], [-1, 0, 2]]), 5)
    dense = np.array([[2, 0, 0, 1, 0], [4, 0, 5, 0, 0]])
    assert matrix.nnz == 4 and (matrix.toarray() == dense).all()
    starts, rows, order = transposition(matrix.indptr.astype(np.int64), matrix.indices, 5)
    assert (csr_array((matrix.data[order], rows, starts)).toarray() == dense.T).all()
    stacked = selection(np.array([4]), 5, (matrix.data, matrix.indices, matrix.indptr))
    assert (stacked.toarray() == np.r_[np.eye(5)[4:], dense]).all()
