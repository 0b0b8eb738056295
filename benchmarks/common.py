"""What the benchmarks share: the thread count, a timer and the machine's matrix-product rate."""

import os
import time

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


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*names):
    print_row(*names)
    print("|" + "---|" * len(names))
