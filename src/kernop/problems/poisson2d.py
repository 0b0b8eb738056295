"""−Δu = f on the unit square, with u = 0 on its boundary, for f of covariance ∝ (−Δ + 49)⁻²."""

from kernop.problems import runs
from kernop.problems.poisson import random_pair, solve

__all__ = ["arrays", "generate", "solve"]

RESOLUTION = 65


def arrays(
    resolution: int = RESOLUTION, *, seed: int = 0, index: int = 0, stride: int = 1
) -> runs.Arrays:
    """The fields "f" and "u" on every `stride`-th node. A finer grid adds modes to the same f."""
    return random_pair(2, resolution, runs.random_stream(seed, index), stride, intervals=256)


generate = runs.generator(arrays)
