"""Time the Darcy solver beside SciPy's sparse LU, on one core.

    OMP_NUM_THREADS=1 python benchmarks/darcy_solver.py [RESOLUTION] [SAMPLES]

LU gets its best settings for a symmetric positive definite matrix, and its assembly is not timed.
"""

import sys
import time

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from kernop.problems import darcy

SYMMETRIC = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "options": {"SymmetricMode": True},
}


def assemble(a):
    n = len(a)
    inner = sparse.eye_array(n, n - 2, k=-1)
    difference = (sparse.eye_array(n - 1, n, k=1) - sparse.eye_array(n - 1, n)) @ inner
    same = sparse.eye_array(n - 2)
    dx, dy = sparse.kron(difference, same), sparse.kron(same, difference)
    ax = sparse.diags_array((a[1:, 1:-1] + a[:-1, 1:-1]).ravel() / 2)
    ay = sparse.diags_array((a[1:-1, 1:] + a[1:-1, :-1]).ravel() / 2)
    matrix = ((dx.T @ ax @ dx + dy.T @ ay @ dy) * (n - 1) ** 2).tocsc()
    matrix.eliminate_zeros()
    return matrix


def lu_solve(matrix, **settings):
    return splu(matrix, **settings).solve(np.ones(matrix.shape[0]))


def timed(function, *arguments, **settings):
    start = time.perf_counter()
    result = function(*arguments, **settings)
    return time.perf_counter() - start, result


def main(resolution=421, samples=5):
    darcy.solve(darcy.coefficient(9))
    rows, differences = [], []
    for sample in range(samples):
        a = darcy.coefficient(resolution, sample=sample)
        matrix = assemble(a)
        ours, u = timed(darcy.solve, a)
        tuned, exact = timed(lu_solve, matrix, **SYMMETRIC)
        default, _ = timed(lu_solve, matrix)
        rows.append((ours, tuned, default))
        differences.append(np.abs(u[1:-1, 1:-1].ravel() - exact).max() / exact.max())
    medians = np.median(rows, axis=0)
    print(f"Darcy at {resolution}², median of {samples} samples")
    for name, seconds in zip(["kernop", "splu, symmetric", "splu, default"], medians, strict=True):
        print(f"{name:16} {seconds * 1e3:8.1f} ms {seconds / medians[0]:6.1f}×")
    print(f"Largest difference from LU, relative to max u: {max(differences):.1e}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
