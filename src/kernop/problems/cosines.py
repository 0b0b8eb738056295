"""Gaussian random fields on the unit interval or square, as cosine series."""

import functools

import numpy as np
from jaxtyping import Float
from scipy import fft

Modes = Float[np.ndarray, "*mode"]


def random_modes(count: int, dim: int, shift: float, rng: np.random.Generator) -> Modes:
    """Draw from N(0, (−Δ + shift)⁻²) under Neumann conditions, in the basis 1, √2 cos(πkx).

    Mode (k, l) takes its place in the random stream by the shell max(k, l), so a larger `count`
    adds modes to the same field.
    """
    k = np.indices((count,) * dim)
    shell = k.max(axis=0)
    place = shell if dim == 1 else shell * (shell + 1) + k[0] - k[1]
    return rng.standard_normal(count**dim)[place] / (np.pi**2 * (k**2).sum(axis=0) + shift)


def on_nodes(modes: Modes, resolution: int) -> Float[np.ndarray, "*node"]:
    """The series on a grid with both ends, and at least as many nodes as modes along each axis."""
    # The transform doubles all terms but its two ends.
    scale = np.r_[1, np.full(resolution - 2, np.sqrt(0.5)), np.sqrt(2)][: len(modes)]
    scales = functools.reduce(np.multiply.outer, [scale] * modes.ndim)
    return fft.dctn(modes * scales, type=1, s=(resolution,) * modes.ndim)


def at_points(modes: Modes, points: Float[np.ndarray, "*point 2"]) -> Float[np.ndarray, "*point"]:
    """A series in two dimensions, anywhere."""
    # cos(πkx) is the Chebyshev polynomial k of cos(πx), and a recurrence is cheaper than cosines.
    x, y = np.polynomial.chebyshev.chebvander(
        np.cos(np.pi * points.reshape(-1, 2).T), len(modes) - 1
    )
    scale = np.r_[1, np.full(len(modes) - 1, np.sqrt(2))]
    return np.vecdot(x @ (modes * np.outer(scale, scale)), y).reshape(points.shape[:-1])
