"""Darcy flow: training pairs that are solved at 16², against solutions at 241²."""

import numpy as np
from common import (
    TEST,
    TRAIN,
    claim,
    darcy_pairs,
    error,
    finish,
    fit,
    on_grid,
    relative_errors,
    size,
    table,
)
from scipy.interpolate import RectBivariateSpline

from kernop.problems import darcy

FINE, COARSE = size(241, 31), 16
STRIDE = (FINE - 1) // (COARSE - 1)


def coarse_solutions(a):
    return np.array([darcy.solve(each) for each in a])


def refined(u):
    ticks = np.linspace(0, 1, COARSE)
    return RectBivariateSpline(ticks, ticks, u)(*[np.linspace(0, 1, FINE)] * 2)


a = darcy_pairs(size(100, 16), TRAIN, FINE, COARSE)["a"]
training, test = on_grid({"a": a, "u": coarse_solutions(a)}), darcy_pairs(size(40, 2), TEST, FINE)


def rows():
    solved = [refined(u) for u in coarse_solutions(test["a"][:, ::STRIDE, ::STRIDE])]
    yield "The solver at 16², with cubic splines", relative_errors(solved, test["u"]).mean(), ""
    for name, epochs in {"gkn": size(50, 10), "multiscale": size(300, 10)}.items():
        model, seconds = fit(training, "a", "u", model=name, epochs=epochs)
        yield name, error(model, on_grid(test)), seconds


(_, solver, _), (_, gkn, _), _ = table(["Method", "Error", "Seconds"], rows())
claim("the gkn, in units of its teacher's error", gkn / solver, 1.5, quick=10)
finish()
