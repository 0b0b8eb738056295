"""Samples with a mesh each, solved once and kept in benchmarks/cache."""

import numpy as np
from darcy_data import CACHE, SEEDS

from kernop import Domain, Field, Sample
from kernop.io import write_arrays
from kernop.problems import airfoil, darcy_mesh

HELD_OUT = 50
DARCY_MESHES = {
    "as in training": {},
    "graded 4 to 1, nowhere coarser": {"resolution": 177, "grading": 4},
    "graded 8 to 1, up to 6 times as coarse": {"resolution": 60, "grading": 8},
    "4 times the points": {"resolution": 89},
    "edges a quarter as long": {"resolution": 177},
}


def cached(problem, split, count, **options):
    words = [
        problem.__name__.split(".")[-1],
        split,
        count,
        *(f"{k}{v}" for k, v in options.items()),
    ]
    path = CACHE / f"{'-'.join(map(str, words))}.npz"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        arrays = {}
        for i, sample in enumerate(problem.generate(count, seed=SEEDS[split], **options)):
            parts = {"points": sample.domain.points, "cells": sample.domain.cells}
            parts |= {name: sample[name] for name in sample.fields}
            arrays |= {f"{i}/{name}": values for name, values in parts.items()}
        write_arrays(path, arrays)
    rows = [{} for _ in range(count)]
    with np.load(path) as file:
        for key in file:
            i, name = key.split("/")
            rows[int(i)][name] = (
                Field(file[key], kind="vector") if name == "velocity" else file[key]
            )
    return [Sample(Domain(row.pop("points"), row.pop("cells")), row) for row in rows]


def darcy(split, mesh="as in training"):
    return cached(darcy_mesh, split, 500 if split == "train" else HELD_OUT, **DARCY_MESHES[mesh])


def airfoils(split):
    return cached(airfoil, split, 300 if split == "train" else HELD_OUT)
