"""Prediction on scattered points, each size in a new process. Weights and graphs are timed too.

python benchmarks/scaling.py [MODEL...]    names of models that accuracy.py has left
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import matmul_gflops, print_head, print_row
from darcy_data import CACHE
from scipy.ndimage import map_coordinates

import kernop
from kernop.problems import darcy


def measure(path, count):
    model, a = kernop.load(path), darcy.coefficient(421, seed=3)

    def predict(count):
        points = np.random.default_rng(count).random((count, 2))
        values = map_coordinates(a, 420 * points.T, order=0)
        start = time.perf_counter()
        u = model.predict(kernop.Sample(kernop.Domain(points), {"a": values}))["u"]
        return time.perf_counter() - start, points, u

    predict(3000)  # loads the compiled loops
    seconds, points, u = predict(count)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    true = map_coordinates(darcy.solve(a), 420 * points.T)
    return f"{seconds:.2f}", f"{peak:.2f}", f"{np.linalg.norm(u - true) / np.linalg.norm(true):.4f}"


if __name__ == "__main__":
    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head("Model", "Points", "Seconds", "Peak of the process, GiB", "Error")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name in sys.argv[1:] or ["64-3", "85-box", "16-gkn"]:
            for count in (10**4, 10**5, 10**6):
                job = pool.submit(measure, CACHE / f"{name}.safetensors", count)
                print_row(name, f"{count:,}", *job.result())
