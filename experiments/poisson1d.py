"""The Green's function of −u″ = f, learnt from 100 pairs or fewer."""

import time
from pathlib import Path

import numpy as np
from baselines import adam_kernel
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
    size,
    table,
)

import kernop
from kernop.problems import poisson1d

LAPLACE = Path(__file__).parents[2] / "shared" / "data" / "greenlearning" / "laplace.mat"
ours = [on_grid(poisson1d.generate(100, 129, seed=seed)) for seed in (TRAIN, TEST)]
problems = {"Our data": (*ours, "f", "u")}
if LAPLACE.exists():
    data = kernop.read(
        LAPLACE, fields=["F", "U"], sample_axis="last", points="Y", output_points="X"
    )
    problems["laplace.mat"] = data[:80], data[80:], "F", "U"
figure, axes = panels(3, 2)


def rows():
    for places, (name, (training, test, f, u)) in zip(axes, problems.items(), strict=False):
        x, y = test[0].targets.points, test[0].domain.points
        exact = np.minimum(x, y.T) * (1 - np.maximum(x, y.T))
        model, seconds = fit(training, f, u, model="green", minutes=1)
        learnt = model.kernel(x, y)
        draw_kernels(places, name, learnt, exact)
        yield name, "green", relative_errors([learnt], [exact])[0], error(model, test), seconds

        start, matrix = time.process_time(), adam_kernel(training, f, u, size(2000, 10))
        predicted = [matrix @ (sample[f] * sample.domain.weights) for sample in test]
        errors = (
            relative_errors([matrix], [exact])[0],
            relative_errors(predicted, [s[u] for s in test]).mean(),
        )
        yield name, "a network, by Adam", *errors, time.process_time() - start


for name, fitted, *errors, _ in table(
    ["Data", "Kernel", "Its error", "Solutions", "Seconds"], rows()
):
    if fitted == "green":
        claim(f"{name}: kernel and solutions", max(errors), 1e-3, quick=1e-3)
finish(figure)
