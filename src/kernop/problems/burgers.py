"""Burgers' equation ∂u/∂t + u ∂u/∂x = ν ∂²u/∂x² on the periodic interval [0, 1), up to t = 1.

The viscosity 0.1 and the initial distribution N(0, 625 (−Δ + 25)⁻²) are those stated by Li et al.
2021 (arXiv 2010.08895). The data are not the published file.
"""

import math

import numpy as np
from jaxtyping import Float
from scipy import fft

from kernop.errors import KernopError
from kernop.problems import runs

__all__ = ["generate", "initial_state", "recipe", "solve"]

WAVES = 127  # as many as 256 points hold
LEAST_VISCOSITY = 0.001  # below it, φ leaves the range of float64


def initial_state(points: int, *, seed: int = 0, index: int = 0) -> Float[np.ndarray, " n"]:
    """The same function of zero mean on any open grid of 256 or more points."""
    noise = runs.random_stream(seed, index).standard_normal((WAVES, 2)) @ [1, 1j]
    deviations = 25 / ((2 * np.pi * np.arange(1, WAVES + 1)) ** 2 + 25)
    return fft.irfft(np.r_[0, noise * deviations / np.sqrt(2)], points, norm="forward")


def solve(
    initial: Float[np.ndarray, " n"], viscosity: float, step: float, steps: int = 1
) -> Float[np.ndarray, "frame n"]:
    """u at the times 0, `step`, …: spectral in space, and exact in time (Cole–Hopf).

    With v = u − mean, φ = exp(−∫v / 2ν) and vφ both obey the heat equation, carried along by the
    mean. Its Fourier multiplier is applied as a convolution with the positive heat kernel, since a
    transform would lose the small values of φ. The grid must resolve the kernel's width √(2ν step).
    """
    n, mean = len(initial), initial.mean()
    waves = fft.rfft(initial)[1:]
    potential = fft.irfft(np.r_[0, waves / (2j * np.pi * np.arange(1, len(waves) + 1))], n)
    phi = np.exp((potential.mean() - potential) / (2 * viscosity))
    pair = [(initial - mean) * phi, phi]

    reach = math.ceil(13 * math.sqrt(viscosity * step)) + 1
    offsets = (np.arange(n) / n - mean * step) % 1 + np.arange(-reach, reach)[:, None]
    kernel = np.exp(-(offsets**2) / (4 * viscosity * step)).sum(axis=0)
    kernel /= kernel.sum()
    frames = [initial]
    for _ in range(steps):
        pair = [np.convolve(np.r_[values[1:], values], kernel, "valid") for values in pair]
        frames.append(mean + pair[0] / pair[1])
    return np.array(frames)


def recipe(
    resolution: int = 256, *, seed: int = 0, frames: int | None = None, viscosity: float = 0.1
) -> runs.Recipe:
    """The fields "u0" and "u1" at t = 0 and 1, or else "u" at `frames` even times from 0 to 1.

    They lie at x = i / `resolution`, and are the same functions at every resolution.
    """
    runs.require_at_least(2, "resolution", resolution)
    runs.require_at_least(2, "number of frames", 2 if frames is None else frames)
    if not LEAST_VISCOSITY <= viscosity <= 10:
        raise KernopError(f"The viscosity is {viscosity}. Give {LEAST_VISCOSITY} to 10.")
    steps = frames - 1 if frames else 1
    stride = math.ceil(max(1024, 2 / math.sqrt(viscosity / steps)) / resolution)

    def run(index: int) -> runs.Arrays:
        initial = initial_state(resolution * stride, seed=seed, index=index)
        u = solve(initial, viscosity, 1 / steps, steps)[:, ::stride]
        return {"u": u} if frames else {"u0": u[0], "u1": u[1]}

    shapes = {"u": (frames, resolution)} if frames else dict.fromkeys(["u0", "u1"], (resolution,))
    return runs.Recipe(shapes, run)


generate = runs.generator(recipe)
