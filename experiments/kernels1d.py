"""An oscillating kernel and one that is not symmetric, with default settings."""

import numpy as np
from common import (
    TEST,
    TRAIN,
    claim,
    draw_kernels,
    error,
    finish,
    fit,
    on_grid,
    panels,
    relative_errors,
    table,
)

from kernop.problems import poisson1d

FINE, COARSE = 2049, 129


def helmholtz(x, y, k=30):
    """−u″ − k²u = f, zero at both ends."""
    return np.sin(k * np.minimum(x, y)) * np.sin(k * (1 - np.maximum(x, y))) / (k * np.sin(k))


def advection(x, y, c=20):
    """−u″ + cu′ = f, zero at both ends."""
    low, high = np.minimum(x, y), np.maximum(x, y)
    return (
        np.exp(c * (x - high)) * np.expm1(-c * low) * np.expm1(c * (high - 1)) / -np.expm1(-c) / c
    )


def pairs(kernel, seed):
    f, x = poisson1d.generate(100, FINE, seed=seed)["f"], np.linspace(0, 1, FINE)
    return on_grid({"f": f, "u": f @ kernel(x, x[:, None]) / (FINE - 1)}, COARSE)


def rows():
    x = np.linspace(0, 1, COARSE)[:, None]
    for places, kernel in zip(axes, [helmholtz, advection], strict=True):
        model, seconds = fit(pairs(kernel, TRAIN), "f", "u", model="green", minutes=1)
        learnt, exact = model.kernel(x, x), kernel(x, x.T)
        draw_kernels(places, kernel.__name__, learnt, exact)
        yield (
            kernel.__name__,
            relative_errors([learnt], [exact])[0],
            error(model, pairs(kernel, TEST)),
            seconds,
        )


figure, axes = panels(3, 2)
for name, _, held_out, _ in table(["Operator", "Kernel", "Solutions", "Seconds"], rows()):
    claim(name, held_out, 0.01, quick=0.05)
finish(figure)
