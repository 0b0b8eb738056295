"""Default settings on other geometries and on other people's data.

python benchmarks/geometries.py [--minutes M] [--split validation|test] [NAME...]
"""

import argparse

import numpy as np
import shapes
import torch
from common import matmul_gflops, print_head, print_row
from darcy_data import SEEDS, SHARED

import kernop
from kernop import Domain, Field, Grid, Sample


def generated(sampler, inputs, outputs):
    def load(split):
        def draw(split, count, fineness=1.0):
            rngs = (np.random.default_rng([SEEDS[split], index]) for index in range(count))
            return [sampler(rng, fineness) for rng in rngs]

        return draw("train", 200), inputs, outputs, draw(split, 20), draw(split, 20, 2.0)

    return load


def divided(samples, inputs, outputs, split):
    """Of every ten samples one is for validation and one for the test."""
    training = [sample for index, sample in enumerate(samples) if index % 10 not in (3, 7)]
    return training, inputs, outputs, samples[3 if split == "validation" else 7 :: 10], None


def greenlearning(split):
    path = SHARED / "greenlearning" / "laplace.mat"
    data = kernop.read(path, fields=["F", "U"], sample_axis="last", points="Y", output_points="X")
    return divided(data, ["F"], ["U"], split)


def burgers(split):
    u = torch.load(SHARED / "neuralop" / "burgers_train_16.pt", weights_only=True)["y"].numpy()
    domain = Domain.from_grid(Grid((16,), (0,), (1,), "open"), period=1)
    samples = [Sample(domain, {"first": each[0], "later": each[1:].T}) for each in u]
    return divided(samples, ["first"], ["later"], split)


def obstacle(split):
    names = "pts", "cells", "time", "snapshots_pressure", "snapshots_vx", "snapshots_vy"
    points, cells, *series = (np.load(SHARED / "ezyrb-flow" / f"{name}.npy") for name in names)
    domain = Domain(points, cells)
    samples = [
        Sample(domain, {"t": t, "p": p, "v": Field(np.c_[vx, vy], kind="vector")})
        for t, p, vx, vy in zip(*series, strict=True)
    ]
    return divided(samples, ["t"], ["p", "v"], split)


PROBLEMS = {
    "airfoil": generated(shapes.airfoil, ["angle"], ["velocity", "pressure"]),
    "ellipsoid": generated(shapes.ellipsoid, [], ["pressure"]),
    "plate": generated(shapes.plate, [], ["u"]),
    "cloud": generated(shapes.cloud, ["f"], ["u"]),
    "cube": generated(shapes.cube, ["f"], ["u"]),
    "greenlearning": greenlearning,
    "burgers": burgers,
    "obstacle": obstacle,
}


def measure(name, minutes, split, **options):
    training, inputs, outputs, held_out, finer = PROBLEMS[name](split)
    model = kernop.fit(training, inputs, outputs, minutes=minutes, **options)
    scores, finer_scores = model.evaluate(held_out), finer and model.evaluate(finer)
    for field, score in scores.items():
        print_row(
            f"{name}: {field}",
            f"{score.relative_l2:.2g}",
            f"{score.relative_l2_points:.2g}",
            f"{finer_scores[field].relative_l2:.2g}" if finer else "",
            f"{score.baseline_relative_l2:.2g}",
        )
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--minutes", type=float, default=1.0)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head("Problem", "Error", "By point", "Twice as fine", "Training mean")
    for name in arguments.names:
        measure(name, arguments.minutes, arguments.split)
