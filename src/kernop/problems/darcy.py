"""Darcy flow through a random two-phase medium, after Li et al. 2020 (arXiv 2003.03485).

−∇·(a∇u) = 1 on the unit square, u = 0 on its boundary. The data follow the paper's recipe; they
are not the published files.
"""

import numpy as np
from jaxtyping import Float

from kernop.problems import cosines, runs
from kernop.problems.diffusion import solve

__all__ = ["arrays", "coefficient", "gaussian_field", "generate", "solve"]

RESOLUTION = 85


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


def arrays(
    resolution: int = RESOLUTION, *, seed: int = 0, index: int = 0, stride: int = 1
) -> runs.Arrays:
    """Solve at `resolution`² and keep every `stride`-th node: the fields "a" and "u"."""
    runs.check_nodes(resolution, stride)
    a = coefficient(resolution, seed=seed, sample=index)
    return runs.single({"a": a, "u": solve(a)}, stride)


generate = runs.generator(arrays)
