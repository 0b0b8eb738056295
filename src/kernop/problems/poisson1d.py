"""−u″ = f on the unit interval, with u = 0 at both ends, for f of covariance ∝ (−Δ + 49)⁻²."""

from kernop.problems import runs
from kernop.problems.poisson import random_pair, solve

__all__ = ["arrays", "generate", "solve"]

RESOLUTION = 129


def arrays(
    resolution: int = RESOLUTION, *, seed: int = 0, index: int = 0, stride: int = 1
) -> runs.Arrays:
    """The fields "f" and "u" on every `stride`-th node. A finer grid adds modes to the same f."""
    return random_pair(1, resolution, runs.random_stream(seed, index), stride, intervals=2048)


generate = runs.generator(arrays)
