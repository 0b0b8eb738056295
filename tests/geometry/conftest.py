"""Shapes with known answers."""

import itertools

import numpy as np
import pytest

from kernop.geometry import Grid


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def box_mesh():
    """Points and simplices of the unit box, with n points an axis, in mixed orientations."""

    def make(n, dim):
        points = Grid((n,) * dim, (0,) * dim, (1,) * dim).points()
        origins = np.flatnonzero((points < 1).all(axis=1))
        paths = [np.cumsum([0, *steps]) for steps in itertools.permutations(n ** np.arange(dim))]
        return points, np.concatenate([origins[:, None] + path for path in paths])

    return make


@pytest.fixture
def ring_mesh():
    """An annulus with geometrically growing radii. The points of its seam are there twice."""

    def make(inner, outer, rings, angles):
        radii, turns = np.meshgrid(np.geomspace(inner, outer, rings), angles, indexing="ij")
        points = np.column_stack([(radii * np.cos(turns)).ravel(), (radii * np.sin(turns)).ravel()])
        origins = np.arange(len(points)).reshape(radii.shape)[:-1, :-1].reshape(-1, 1)
        paths = np.array([[0, 1, len(angles) + 1], [0, len(angles), len(angles) + 1]])
        return points, np.concatenate([origins + path for path in paths])

    return make
