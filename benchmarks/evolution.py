"""Default settings on periodic and time-dependent problems, beside FNO and "nothing changes".

python benchmarks/evolution.py [--minutes M] [--split validation|test] [NAME...]

Generated data take a second or two, and are not cached.
"""

from functools import partial

import numpy as np
import torch
from common import print_row, relative_error, run_cases
from darcy_data import SEEDS, SHARED
from scipy import fft

import kernop
from kernop import Domain, Field, Grid, Sample
from kernop.problems import burgers

HELD_OUT = 100

# The settings of peers.PeriodicFno that scored best on validation data.
BURGERS_FNO = {0.1: {"width": 16, "modes": 8}, 0.01: {"width": 24, "modes": 32, "batch": 8}}
STEPPING_FNO, HORIZON = {"width": 32, "modes": 16, "batch": 64, "rate": 1e-2}, 1


def torus(*shape):
    return Domain.from_grid(Grid(shape, (0,) * len(shape), (1,) * len(shape), "open"), period=1)


def pairs(first, later):
    domain = torus(*first.shape[1:])
    return [Sample(domain, {"u0": a, "u1": b}) for a, b in zip(first, later, strict=True)]


def trajectories(u):
    """From an array (sample, frame, *grid)."""
    domain = torus(*u.shape[2:])
    return [Sample(domain, {"u": Field(run.reshape(len(run), -1).T, timed=True)}) for run in u]


def report(name, minutes, error):
    print_row(name, f"{minutes:g}", f"{error:.3g}", "")


def report_steps(name, minutes, predicted, samples, field):
    """`predicted` holds an array (point, frame, ...) for each sample."""
    errors = [
        [
            relative_error(values[:, step], s[field][:, step], s.domain.weights)
            for step in range(1, s[field].shape[1])
        ]
        for values, s in zip(predicted, samples, strict=True)
    ]
    by_step = np.mean(errors, axis=0)
    print_row(name, f"{minutes:g}", f"{by_step[-1]:.3g}", f"{by_step.mean():.3g}")


def evolve(name, training, samples, minutes):
    fields = list(samples[0].fields)
    frames = samples[0][fields[0]].shape[1]
    model = kernop.fit(training, inputs=[], evolve=fields, minutes=minutes)
    rollouts = [model.rollout(sample, frames - 1) for sample in samples]
    for field in fields:
        report_steps(f"{name}, {field}", minutes, (r[field] for r in rollouts), samples, field)
        still = (sample[field][:, :1].repeat(frames, axis=1) for sample in samples)
        report_steps(f"{name}, {field}, nothing changes", 0, still, samples, field)


def burgers_pairs(method, viscosity, split, minutes):
    def data(split, count, points):
        return burgers.generate(count, points, seed=SEEDS[split], viscosity=viscosity).values()

    training = data("train", 1000, 256)
    if method == "FNO":
        import peers

        score = peers.train(peers.PeriodicFno(**BURGERS_FNO[viscosity]), *training, 60 * minutes)
    else:
        model = kernop.fit(pairs(*training), "u0", "u1", minutes=minutes)
        score = lambda *both: model.evaluate(pairs(*both))["u1"].relative_l2  # noqa: E731
    for points in (256, 2048):
        error = score(*data(split, HELD_OUT, points))
        report(f"Burgers, ν = {viscosity}, {method}, {points} points", minutes, error)


def transport(shape, width, split, minutes):
    """Three Gaussian bumps of this deviation move by 0.3 along x and 0.2 along y."""
    points, dim = torus(*shape).points, len(shape)

    def data(split):
        rng = np.random.default_rng(SEEDS[split])
        centres, heights = rng.random((100, 3, 1, dim)), rng.uniform(0.5, 1, (100, 3, 1))

        def bumps(shift):
            offsets = (points - centres - shift + 0.5) % 1 - 0.5
            values = heights * np.exp(-(offsets**2).sum(axis=-1) / (2 * width**2))
            return values.sum(axis=1).reshape(-1, *shape)

        return pairs(bumps(0), bumps(np.array([0.3, 0.2])[:dim]))

    model = kernop.fit(data("train"), "u0", "u1", minutes=minutes)
    report(f"Transport in {dim}D", minutes, model.evaluate(data(split))["u1"].relative_l2)


def advection(shape, split, minutes):
    """In a step, u moves by 0.03 along x and 0.02 along y, and diffuses with ν Δt = 10⁻⁴."""
    k = (
        2
        * np.pi
        * np.stack(np.meshgrid(*(fft.fftfreq(n, 1 / n) for n in shape), indexing="ij"), -1)
    )
    squares, axes = (k**2).sum(axis=-1), range(-len(shape), 0)
    growth = np.exp(-1j * k @ [0.03, 0.02][: len(shape)] - 1e-4 * squares)

    def data(split, steps):
        noise = np.random.default_rng(SEEDS[split]).normal(size=(100, *shape))
        waves = fft.fftn(noise, axes=axes) * np.exp(-squares / 800)
        frames = [fft.ifftn(waves * growth**step, axes=axes).real for step in range(steps + 1)]
        return trajectories(np.stack(frames, axis=1))

    evolve(f"Advection and diffusion in {len(shape)}D", data("train", 10), data(split, 20), minutes)


def shared_burgers(method, split, minutes):
    """neuraloperator's files. The last 100 training runs serve for validation."""
    train, test = (
        torch.load(SHARED / "neuralop" / f"burgers_{name}_16.pt", weights_only=True)["y"]
        .float()
        .numpy()
        for name in ("train", "test")
    )
    training, held_out = (train, test) if split == "test" else (train[:-100], train[-100:])
    name, samples = f"neuraloperator's Burgers, {method}", trajectories(held_out)
    if method == "FNO":
        import peers

        settings = peers.PeriodicFno(**STEPPING_FNO)
        rollout = peers.train_steps(settings, training, 60 * minutes, HORIZON)
        report_steps(name, minutes, rollout(held_out[:, 0], 16).mT, samples, "u")
    else:
        evolve(name, trajectories(training), samples, minutes)


def obstacle(split, minutes):
    """EZyRB's one run of 59 frames. The 12 steps after those of training are held out."""
    names = "pts", "cells", "snapshots_pressure", "snapshots_vx", "snapshots_vy"
    points, cells, p, *v = (np.load(SHARED / "ezyrb-flow" / f"{name}.npy") for name in names)
    domain, v, last = Domain(points[:, :2], cells), np.array(v), 46 if split == "test" else 34

    def window(frames):
        velocity = Field(v[:, frames].T, kind="vector", timed=True)
        return [Sample(domain, {"p": Field(p[frames].T, timed=True), "v": velocity})]

    evolve("Obstacle", window(slice(last + 1)), window(slice(last, last + 13)), minutes)


CASES = {
    "burgers": (partial(burgers_pairs, "kernop", 0.1), 3),
    "burgers-fno": (partial(burgers_pairs, "FNO", 0.1), 3),
    "steep-burgers": (partial(burgers_pairs, "kernop", 0.01), 3),
    "steep-burgers-fno": (partial(burgers_pairs, "FNO", 0.01), 3),
    "transport": (partial(transport, (256,), 0.015), 1),
    "transport-2d": (partial(transport, (64, 64), 0.04), 1),
    "advection": (partial(advection, (128,)), 2),
    "advection-2d": (partial(advection, (48, 48)), 2),
    "shared-burgers": (partial(shared_burgers, "kernop"), 2),
    "shared-burgers-fno": (partial(shared_burgers, "FNO"), 2),
    "obstacle": (obstacle, 2),
}

if __name__ == "__main__":
    run_cases(CASES, "Case", "Minutes", "Error (at the last step)", "Mean over the steps")
