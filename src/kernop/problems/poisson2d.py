"""−Δu = f on the unit square, with u = 0 on its boundary, for f of covariance ∝ (−Δ + 49)⁻²."""

from kernop.problems import runs
from kernop.problems.poisson import random_forcing, solve

__all__ = ["generate", "recipe", "solve"]


def recipe(resolution: int = 65, *, seed: int = 0, stride: int = 1) -> runs.Recipe:
    """The fields "f" and "u" on every `stride`-th node. A finer grid adds modes to the same f."""
    return random_forcing(2, resolution, seed, stride, intervals=256)


generate = runs.generator(recipe)
