"""Time per prediction beside finite differences on the coarsest grid that has the same error.

python benchmarks/prediction.py [MODEL...]    names of models that accuracy.py has left

Each method gets the coefficient at the points of its own grid, and is scored there against the
solution at 253². The solvers' batches are shared between two threads where that is faster.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from common import THREADS, best_time, matmul_gflops, print_head, print_row
from darcy_data import CACHE, held_out, on_grid
from darcy_solver import SYMMETRIC, assemble, lu_solve
from scipy.ndimage import map_coordinates

import kernop
from kernop.problems import darcy

SIZES = 17, 33, 41, 49, 55, 65, 73, 81, 91, 101, 109, 121, 129  # with quick sine transforms
SOLVERS = {
    # A tighter tolerance costs time and leaves the errors as they are.
    "our solver": (np.asarray, lambda a: darcy.solve(a, tolerance=1e-3)),
    "sparse LU": (assemble, lambda matrix: _on_nodes(lu_solve(matrix, **SYMMETRIC))),
}


class Row(NamedTuple):
    name: str
    error: float
    alone: float  # milliseconds
    batched: float


def _on_nodes(inner):
    return np.pad(inner.reshape(round(len(inner) ** 0.5), -1), 1)


def at_size(a, u, size):
    places = np.indices((size, size)) * (a.shape[1] - 1) / (size - 1)
    return (
        np.array([map_coordinates(x, places, order=order, mode="nearest") for x in fields])
        for fields, order in [(a, 0), (u, 3)]
    )


def measured(name, one, many, inputs, u):
    errors = np.linalg.norm(np.reshape(many(inputs), u.shape) - u, axis=(1, 2))
    error = float(np.mean(errors / np.linalg.norm(u, axis=(1, 2))))
    runs = (lambda: [one(x) for x in inputs]), (lambda: many(inputs))
    alone, batched = (1e3 * best_time(run, seconds=1) / len(u) for run in runs)
    return Row(name, error, alone, min(alone, batched))


def solver_row(prepare, solve, a, u):
    def many(batch):
        length = -(-len(batch) // THREADS)
        shares = [batch[start : start + length] for start in range(0, len(batch), length)]
        with ThreadPoolExecutor(THREADS) as pool:
            return np.concatenate(list(pool.map(lambda share: list(map(solve, share)), shares)))

    return measured(f"{a.shape[1]}²", solve, many, list(map(prepare, a)), u)


def model_row(name, *fine):
    model = kernop.load(CACHE / f"{name}.safetensors")
    a, u = at_size(*fine, model.grid.shape[0])

    def many(samples):
        return [prediction["u"] for prediction in model.predict(samples)]

    return measured(name, model.predict, many, list(on_grid(a, u)), u)


if __name__ == "__main__":
    fine = held_out("test", 253)
    models = [model_row(name, *fine) for name in sys.argv[1:] or ["64-0.25", "64-1", "64-3"]]
    solvers = {name: [] for name in SOLVERS}
    for size in SIZES:
        a, u = at_size(*fine, size)
        for name, steps in SOLVERS.items():
            solvers[name].append(solver_row(*steps, a, u))

    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head("Method", "Error", "Alone, ms", "In a batch, ms")
    for model in models:
        shown = {"model": model} | {
            name: next((row for row in rows if row.error <= model.error), rows[-1])
            for name, rows in solvers.items()
        }
        for name, row in shown.items():
            print_row(f"{name}, {row.name}", f"{row.error:.4f}", *(f"{t:.2f}" for t in row[2:]))
    curves = {"kernop": models} | {f"finite differences, {n}": r for n, r in solvers.items()}
    points = {name: [(row.batched, row.error) for row in rows] for name, rows in curves.items()}
    (CACHE / "prediction.json").write_text(json.dumps(points))
