"""Graphs are built once, and those that are kept stay within the budget."""

import gc
import tracemalloc

import numpy as np
import pytest
from scipy.spatial import Delaunay

from kernop import Domain
from kernop.geometry.lattice import Lattice, Sampler
from kernop.nn import balls, gkn, memo
from kernop.nn.memo import Memo
from kernop.nn.multiscale import network


def mesh(seed, count=400):
    points = np.random.default_rng(seed).random((count, 2))
    return Domain(points, Delaunay(points).simplices)


@pytest.fixture(scope="module")
def on_meshes(fit, poisson, name):
    return fit([poisson(mesh(seed), seed) for seed in range(4)], model=name, epochs=1)


@pytest.mark.parametrize("at", [None, mesh(7).points], ids=["own points", "other points"])
def test_a_repeated_prediction_rebuilds_no_graphs(on_meshes, poisson, monkeypatch, at):
    monkeypatch.setattr(network, "CHUNK", 150)
    monkeypatch.setattr(gkn, "CHUNK_NUMBERS", 1)
    first = on_meshes.predict(poisson(mesh(8), 0), at)["u"]
    for owner, builder in (Lattice, "locate"), (balls, "radius_search"), (Sampler, "at"):
        monkeypatch.delattr(owner, builder)
    np.testing.assert_array_equal(on_meshes.predict(poisson(mesh(8), 0), at)["u"], first)


def test_many_meshes_fill_the_budget_and_no_more(on_meshes, poisson, monkeypatch):
    monkeypatch.setattr(memo, "SETTLED", 4)
    monkeypatch.setattr(on_meshes.codec, "admitted", Memo(0))
    limit, rng = 2e6, np.random.default_rng(0)
    with on_meshes.network.caching(limit):
        tracemalloc.start()
        for seed in range(40):
            case = on_meshes.codec.encode(poisson(mesh(seed), seed), key=seed).case
            on_meshes.network.draw(case, rng)
        gc.collect()
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert 0.5 * limit < kept < 1.1 * limit


def test_a_view_counts_as_its_base_and_a_domain_with_what_it_later_keeps(monkeypatch):
    monkeypatch.setattr(memo, "SETTLED", 1)
    kept = Memo(1e7, lasting=0.5)
    kept.get("view", lambda: np.zeros(10**6)[:1])
    assert "view" not in kept
    kept.get("domain", lambda: mesh(0)).derived("large", lambda: np.zeros(10**5))
    room = kept.room
    kept.get("next", list)
    assert room - kept.room == pytest.approx(8e5, rel=0.01)
