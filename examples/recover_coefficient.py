"""Recover the coefficient of Darcy flow from a few noisy measurements of the solution.

A model of a → u is trained first. The coefficient of an unseen problem is then found by gradient
descent through that model, as the most probable one under a Gaussian prior on log a whose mean and
covariance come from the training samples:

    log a = mean + Σ_k z_k mode_k        minimise Σ_i (u(x_i; a) − measured_i)² / σ² + Σ_k z_k²

The exit status is 1 unless the recovered coefficients are clearly better than the prior mean.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import kernop
from kernop.problems import cosines, darcy

NOISE = 0.01  # of the measurements, beside their root mean square
MODES = 64
GOAL = 0.8  # the error of the recovered log a, beside that of the prior mean


def problems(count, size, seed):
    """Pairs with a log-normal coefficient, solved on a grid twice as fine as they are kept."""
    rng, samples = np.random.default_rng(seed), []
    domain = kernop.Domain.from_grid(kernop.Grid((size, size), (0, 0), (1, 1)))
    for _ in range(count):
        a = np.exp(8 * cosines.on_nodes(cosines.random_modes(size, 2, 25, rng), 2 * size - 1))
        fields = {"log_a": np.log(a[::2, ::2]), "u": darcy.solve(a)[::2, ::2]}
        samples.append(kernop.Sample(domain, fields))
    return samples


def gaussian_prior(samples):
    """The mean of log a, and its principal modes, each scaled by its standard deviation."""
    fields = torch.tensor(np.array([sample["log_a"] for sample in samples]))
    mean = fields.mean(0)
    _, sizes, modes = torch.linalg.svd(fields - mean, full_matrices=False)
    return mean, (sizes[:, None] * modes)[:MODES] / (len(fields) - 1) ** 0.5


def recover(model, domain, sensors, measured, prior, steps):
    mean, modes = prior
    z = torch.zeros(len(modes), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([z], max_iter=steps, line_search_fn="strong_wolfe")
    # The model's own error counts as noise.
    sigma = np.hypot(NOISE, model.report["validation"]["u"]) * measured.square().mean().sqrt()
    sample = kernop.Sample(domain, {"log_a": mean.numpy()})

    def objective():
        optimiser.zero_grad()
        u = model(sample, {"log_a": mean + z @ modes}, at=sensors)["u"]
        value = ((u - measured) / sigma).square().sum() + z.square().sum()
        value.backward()
        return value

    optimiser.step(objective)
    return (mean + z.detach() @ modes).numpy()


def draw(truth, sensors, recovered, mean, path):
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels, size = figure.subplots(1, 3, sharey=True), truth.domain.grid.shape
    fields = {"true log a, and the sensors": truth["log_a"], "recovered": recovered}
    reach = abs(truth["log_a"]).max()
    for axes, (title, values) in zip(panels, (fields | {"prior mean": mean}).items(), strict=True):
        image = axes.pcolormesh(
            *truth.domain.grid.axes, values.reshape(size).T, shading="gouraud", cmap="RdBu_r",
            vmin=-reach, vmax=reach,
        )  # fmt: skip
        axes.set(title=title, aspect="equal")
    panels[0].plot(*sensors.T, "k.")
    figure.colorbar(image, ax=panels)
    figure.savefig(path, dpi=100)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a small run of a few seconds")
    parser.add_argument("-o", "--output", type=Path, default=Path("recovered.png"))
    options = parser.parse_args(arguments)
    pairs, size, epochs, cases, steps = (
        (100, 17, 8, 2, 20) if options.quick else (500, 33, 20, 8, 60)
    )

    training, unseen = problems(pairs, size, seed=0), problems(cases, size, seed=1)
    model = kernop.fit(training, "log_a", "u", epochs=epochs, device="cpu").requires_grad_(False)
    print(f"The model's relative error in u: {model.evaluate(unseen)['u'].relative_l2:.4f}")

    prior, rng, errors = gaussian_prior(training), np.random.default_rng(2), []
    domain, mean = training[0].domain, prior[0].numpy()
    inside = np.flatnonzero((abs(domain.points - 0.5) < 0.5).all(axis=1))
    print("Relative L2 error of log a, from 50 sensors\ncase  recovered  prior mean")
    for case, truth in enumerate(unseen):
        chosen = rng.choice(inside, 50, replace=False)
        sensors, exact = domain.points[chosen], truth["u"][chosen]
        measured = exact + rng.normal(0, NOISE * np.sqrt(np.mean(exact**2)), len(exact))
        recovered = recover(model, domain, sensors, torch.tensor(measured), prior, steps)
        squares = (np.array([recovered, mean, 0 * mean]) - truth["log_a"]) ** 2 @ domain.weights
        errors.append(np.sqrt(squares[:2] / squares[2]))
        print("{:<4}  {:<9.3f}  {:.3f}".format(case, *errors[-1]))
        if case == 0:
            draw(truth, sensors, recovered, mean, options.output)
    found, baseline = np.mean(errors, axis=0)
    print(f"mean  {found:<9.3f}  {baseline:.3f}\nWrote {options.output}")
    return int(not found < GOAL * baseline)


if __name__ == "__main__":
    sys.exit(main())
