import numpy as np
import pytest

import kernop
from kernop import Domain, Grid, Sample

SMALL = {
    "multiscale": {"channels": [16], "cycles": 1},
    "gkn": {"channels": 16, "iterations": 2, "nodes": 81, "radius": 0.5},
}


def _poisson(domain, index):
    """−Δu = f on the unit box, with 2 sines an axis."""
    dim, rng = domain.points.shape[1], np.random.default_rng(index)
    modes = np.indices((2,) * dim).reshape(dim, -1).T + 1
    sines = np.sin(np.pi * domain.points[:, None] * modes).prod(axis=2)
    f = rng.normal(size=len(modes)) * 2 / (modes**2).sum(axis=1)
    return Sample(domain, {"f": sines @ f, "u": sines @ (f / (np.pi**2 * (modes**2).sum(axis=1)))})


def _grid(size, dim=2):
    return Domain.from_grid(Grid((size,) * dim, (0,) * dim, (1,) * dim))


def _fit(data, inputs="f", outputs="u", epochs=2, **options):
    return kernop.fit(data, inputs, outputs, epochs=epochs, **SMALL | {"batch_size": 4} | options)


@pytest.fixture(scope="session")
def poisson():
    return _poisson


@pytest.fixture(scope="session")
def grid():
    return _grid


@pytest.fixture(scope="session")
def fit():
    """A small model, quickly."""
    return _fit


@pytest.fixture(scope="session")
def pairs():
    domain = _grid(9)
    return [_poisson(domain, index) for index in range(32)]


@pytest.fixture(scope="session", params=["multiscale", "gkn"])
def name(request):
    return request.param


@pytest.fixture(scope="session")
def model(name, pairs):
    return _fit(pairs, model=name, epochs=40)
