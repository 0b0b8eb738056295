"""Darcy pairs by kernop's recipe, solved once and kept in benchmarks/cache."""

from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import Delaunay

from kernop.geometry import Dataset, Domain, Grid, Sample
from kernop.problems import darcy

CACHE = Path(__file__).parent / "cache"
SHARED = Path(__file__).parents[2] / "shared" / "data"
SEEDS = {"train": 0, "validation": 1, "test": 2}
HELD_OUT = {"validation": 100, "test": 200}
SOLVED_AT = {16: 241, 61: 241, 241: 241, 64: 253, 253: 253, 85: 421, 421: 421}


def pairs(split, size, count):
    """The arrays a and u, solved on a fine grid and subsampled to `size`."""
    path = CACHE / f"darcy-{split}-{size}-{count}.npz"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        fine = SOLVED_AT[size]
        stride = (fine - 1) // (size - 1)
        np.savez(path, **darcy.generate(count, fine, seed=SEEDS[split], stride=stride))
    with np.load(path) as file:
        return file["a"], file["u"]


def neuralop_pairs(split, size):
    """neuraloperator's small Darcy files. The last 50 training pairs serve for validation."""
    import torch

    name = f"darcy_{'test' if split == 'test' else 'train'}_{size}.pt"
    file = torch.load(SHARED / "neuralop" / name, weights_only=True)
    part = slice(-50, None) if split == "validation" else slice(None)
    return file["x"][part].float().numpy(), file["y"][part].numpy()


def held_out(split, size):
    return pairs(split, size, HELD_OUT[split] // (2 if size > 100 else 1))


def on_grid(a, u, layout="nodes"):
    domain = Domain.from_grid(Grid(a.shape[1:], (0, 0), (1, 1), layout))
    return Dataset([Sample(domain, {"a": x, "u": y}) for x, y in zip(a, u, strict=True)])


def on_graded_mesh(a, u, size=100):
    """On jittered triangles whose edges grow from 1/240 at one corner to 1/50 at the opposite."""
    points = Grid((size, size), (0, 0), (1, 1)).points()
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, points.shape) / size
    points = np.expm1(1.6 * (points + jitter * (points % 1 > 0))) / np.expm1(1.6)
    domain, places = Domain(points, Delaunay(points).simplices), points.T * (a.shape[1] - 1)
    values = (
        {
            "a": map_coordinates(x, places, order=0, mode="nearest"),
            "u": map_coordinates(y, places, mode="nearest"),
        }
        for x, y in zip(a, u, strict=True)
    )
    return Dataset([Sample(domain, fields) for fields in values])
