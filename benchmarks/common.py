"""What the benchmarks share: the thread count, a timer and the machine's matrix-product rate."""

import argparse
import os
import time

import numpy as np
import torch

THREADS = int(os.environ.get("OMP_NUM_THREADS", 2))
torch.set_num_threads(THREADS)


def best_time(function, repeats=5, seconds=4.0):
    """The fastest of up to `repeats` calls; no further call starts after `seconds`."""
    times = []
    while len(times) < repeats and sum(times) < seconds:
        start = time.perf_counter()
        function()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def matmul_gflops(size=2048, device="cpu"):
    left, right, out = torch.randn(3, size, size, device=device)
    return 2 * size**3 / best_time(lambda: torch.mm(left, right, out=out)) / 1e9


def relative_error(predicted, true, weights=None):
    """In L2 over the points on axis 0 and all components, with the points weighted or alike."""
    squares = [(rows.reshape(len(true), -1) ** 2).sum(axis=1) for rows in (predicted - true, true)]
    error, size = np.average(squares, axis=1, weights=weights)
    return np.sqrt(error / size)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*names):
    print_row(*names)
    print("|" + "---|" * len(names))


def run_cases(cases, *head):
    """Run those named on the command line. Each is (function(split, minutes), default minutes)."""
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"By default all: {', '.join(cases)}")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    arguments = parser.parse_args()
    chosen = [cases[name] for name in arguments.names or cases]
    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head(*head)
    for function, minutes in chosen:
        function(arguments.split, arguments.minutes or minutes)
