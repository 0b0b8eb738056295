"""Darcy flow through a random two-phase medium, after Li et al. 2020 (arXiv 2003.03485).

−∇·(a∇u) = 1 on the unit square, u = 0 on its boundary. The data follow the paper's recipe; they
are not the published files.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from jaxtyping import Float
from scipy import fft

from kernop.errors import KernopError
from kernop.problems.diffusion import solve

__all__ = ["coefficient", "gaussian_field", "generate", "solve"]


def gaussian_field(resolution: int, *, seed: int = 0, sample: int = 0) -> Float[np.ndarray, "n n"]:
    """Draw from N(0, (−Δ + 9)⁻²) under Neumann conditions, without the constant mode.

    Mode (k, l) takes its place in the random stream by the shell max(k, l), so a finer grid adds
    modes to the same field.
    """
    k = np.arange(resolution)
    rows, columns = k[:, None], k[None, :]
    shell = np.maximum(rows, columns)
    noise = np.random.default_rng([seed, sample]).standard_normal(resolution**2)
    modes = noise[shell * (shell + 1) + rows - columns] / (np.pi**2 * (rows**2 + columns**2) + 9)
    modes[0, 0] = 0
    # The orthonormal basis is 1, √2 cos(πkx); the transform doubles all terms but its two ends.
    scale = np.r_[1, np.full(resolution - 2, np.sqrt(0.5)), np.sqrt(2)]
    return fft.dctn(modes * np.outer(scale, scale), type=1)


def coefficient(resolution: int, *, seed: int = 0, sample: int = 0) -> Float[np.ndarray, "n n"]:
    """The permeability: 12 where the Gaussian field is non-negative, and 3 elsewhere."""
    return np.where(gaussian_field(resolution, seed=seed, sample=sample) >= 0, 12.0, 3.0)


def generate(
    samples: int,
    resolution: int,
    *,
    seed: int = 0,
    stride: int = 1,
    workers: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> dict[str, Float[np.ndarray, "sample n n"]]:
    """Solve at `resolution`² and keep every `stride`-th node: float32 arrays "a" and "u".

    Sample i depends on (seed, i) alone. `workers` defaults to all cores, and `progress` is called
    with the number of samples done.
    """
    for name, value, least in [
        ("number of samples", samples, 1),
        ("resolution", resolution, 3),
        ("seed", seed, 0),
        ("stride", stride, 1),
    ]:
        if value < least:
            raise KernopError(f"The {name} is {value}. It must be at least {least}.")
    if (resolution - 1) % stride:
        raise KernopError(
            f"A stride of {stride} misses the far end of {resolution} nodes. "
            f"Choose a divisor of {resolution - 1}."
        )
    n = (resolution - 1) // stride + 1
    pairs = {name: np.empty((samples, n, n), np.float32) for name in ("a", "u")}

    def fill(sample: int) -> None:
        a = coefficient(resolution, seed=seed, sample=sample)
        pairs["a"][sample] = a[::stride, ::stride]
        pairs["u"][sample] = solve(a)[::stride, ::stride]

    pool = ThreadPoolExecutor(workers or numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]
    try:
        for done, _ in enumerate(pool.map(fill, range(samples)), 1):
            if progress:
                progress(done)
    finally:
        pool.shutdown(cancel_futures=True)
    return pairs
