"""Time per prediction beside kernop's finite-difference solver at the same error.

python benchmarks/prediction.py [MODEL...]    names of models that accuracy.py has left

Both get the coefficient at the points of their own grid, and are scored there against the solution
at 253². Batches use both cores: the solver's samples are shared between two threads.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import THREADS, best_time, print_head, print_row
from darcy_data import CACHE, held_out, on_grid
from scipy.ndimage import map_coordinates

import kernop
from kernop.problems import darcy

SOLVER_SIZES = 17, 25, 33, 41, 49, 55, 65, 73, 81, 91, 101, 109, 121, 129  # quick sine transforms
TOLERANCE = 1e-3  # a tighter one costs time and leaves the errors as they are


def at_size(fields, size, order):
    places = np.indices((size, size)) * (fields.shape[1] - 1) / (size - 1)
    return np.array([map_coordinates(x, places, order=order, mode="nearest") for x in fields])


def measured(one, many, inputs, u):
    """The error, and the milliseconds for a sample alone and in a batch."""
    errors = np.linalg.norm(np.reshape(many(inputs), u.shape) - u, axis=(1, 2))
    times = best_time(lambda: [one(x) for x in inputs]), best_time(lambda: many(inputs))
    error = float(np.mean(errors / np.linalg.norm(u, axis=(1, 2))))
    return error, *(1e3 * seconds / len(u) for seconds in times)


def solver_rows(a, u):
    def one(a):
        return darcy.solve(a, tolerance=TOLERANCE)

    with ThreadPoolExecutor(THREADS) as pool:

        def many(batch):
            shares = pool.map(lambda some: [one(a) for a in some], np.array_split(batch, THREADS))
            return [u for share in shares for u in share]

        for size in SOLVER_SIZES:
            error, single, batched = measured(one, many, at_size(a, size, 0), at_size(u, size, 3))
            yield size, error, single, min(single, batched)


def model_row(name, a, u):
    model = kernop.load(CACHE / f"{name}.safetensors")
    size = model.grid.shape[0]
    a, u = at_size(a, size, 0), at_size(u, size, 3)

    def many(samples):
        return [prediction["u"] for prediction in model.predict(samples)]

    return name, *measured(model.predict, many, list(on_grid(a, u)), u)


if __name__ == "__main__":
    a, u = held_out("test", 253)
    solver = list(solver_rows(a, u))
    models = [model_row(name, a, u) for name in sys.argv[1:] or ["64-0.25", "64-1", "64-3"]]
    print_head(
        "Model",
        "Error",
        "Alone, ms",
        "In a batch, ms",
        "Solver's grid",
        "Error",
        "Alone",
        "In a batch",
    )
    for name, error, *times in models:
        size, reached, *theirs = next((row for row in solver if row[1] <= error), solver[-1])
        ratios = (f"{t:.2f} ({t / ours:.1f}×)" for t, ours in zip(theirs, times, strict=True))
        print_row(
            name,
            f"{error:.4f}",
            *(f"{t:.2f}" for t in times),
            f"{size}²",
            f"{reached:.4f}",
            *ratios,
        )
    (CACHE / "prediction.json").write_text(json.dumps({"solver": solver, "models": models}))
