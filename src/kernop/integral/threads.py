"""Numba's loops run on as many threads as torch uses."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# Numba's fallback pool (without OpenMP or TBB) aborts if two Python threads enter it at once.
_POOL = threading.Lock()


def _worth(work: int) -> int:
    return max(1, min(torch.get_num_threads(), work // 50_000))


@contextmanager
def cores(work: int) -> Iterator[int]:
    """Give the number of parts into which to cut a loop of `work` multiply-adds."""
    threads = torch.get_num_threads()
    with _POOL:
        yield _worth(work)
    # Numba shares torch's OpenMP pool where it can, and resets the pool's size on starting.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
