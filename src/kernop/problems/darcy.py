"""Darcy flow through a random two-phase medium, after Li et al. 2020 (arXiv 2003.03485).

−∇·(a∇u) = 1 on the unit square, u = 0 on its boundary. The data follow the paper's recipe; they
are not the published files.
"""

import numpy as np
from jaxtyping import Float

from kernop.problems import cosines, runs
from kernop.problems.diffusion import solve

__all__ = ["coefficient", "gaussian_field", "generate", "recipe", "solve"]


def gaussian_field(resolution: int, *, seed: int = 0, sample: int = 0) -> Float[np.ndarray, "n n"]:
    """Draw from N(0, (−Δ + 9)⁻²) under Neumann conditions, without the constant mode.

    A finer grid adds modes to the same field.
    """
    modes = cosines.random_modes(resolution, 2, 9, runs.random_stream(seed, sample))
    modes[0, 0] = 0
    return cosines.on_nodes(modes, resolution)


def coefficient(resolution: int, *, seed: int = 0, sample: int = 0) -> Float[np.ndarray, "n n"]:
    """The permeability: 12 where the Gaussian field is non-negative, and 3 elsewhere."""
    return np.where(gaussian_field(resolution, seed=seed, sample=sample) >= 0, 12.0, 3.0)


def recipe(resolution: int = 85, *, seed: int = 0, stride: int = 1) -> runs.Recipe:
    """Solve at `resolution`² and keep every `stride`-th node: the fields "a" and "u"."""

    def pair(index: int) -> runs.Arrays:
        a = coefficient(resolution, seed=seed, sample=index)
        return {"a": a[::stride, ::stride], "u": solve(a)[::stride, ::stride]}

    return runs.Recipe(dict.fromkeys("au", runs.node_shape(resolution, stride, 2)), pair)


generate = runs.generator(recipe)
