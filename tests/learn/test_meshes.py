"""What engineers' meshes bring: marked boundaries, and outputs on both points and cells."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from kernop import Domain, Field, KernopError, Sample


@pytest.fixture(scope="module")
def mesh(grid):
    return lambda size: Domain(grid(size).points, Delaunay(grid(size).points).simplices)


def heated(domain, seed):
    """T is given on the left wall, and falls to 300 on the right one."""
    (x, y), (level, slope) = domain.points.T, np.random.default_rng(seed).uniform(-20, 20, 2)
    temperature = 300 + (level + slope * y) * (1 - x)
    fields = {
        "T": temperature,
        "left": x == 0,
        "right": x == 1,
        "given": temperature * (x == 0) - 300 * (x == 0),
    }
    return Sample(domain, fields)


def test_dirichlet_values_are_exact_and_the_inside_of_their_field_is_not_seen(fit, mesh):
    data = [heated(mesh(9), seed) for seed in range(16)]
    model = fit(data, [], "T", dirichlet=["T@left=T", "T@right=300"])
    assert model.inputs == ("left", "right", "T")
    new = heated(mesh(12), 99)
    found, walls = model.predict(new)["T"], (new["left"] + new["right"]) > 0
    np.testing.assert_array_equal(found[walls], new["T"][walls])
    blank = Sample(new.domain, dict(new.fields) | {"T": new["T"] * new["left"]})
    np.testing.assert_array_equal(model.predict(blank)["T"], found)
    np.testing.assert_allclose(model.predict(new, at=new.domain.points)["T"], found, atol=1e-3)
    assert model.predict(new, at=[[1, 0]])["T"] == 300


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T=300", "OUTPUT@MARK=VALUE"),
        ("U@left=1", '"U" is none of'),
        ("T@top=1", '"top" does not exist'),
    ],
)
def test_a_wrong_dirichlet_condition_is_named(fit, mesh, text, message):
    with pytest.raises(KernopError, match=message):
        fit([heated(mesh(5), 0)], [], "T", dirichlet=text)


def test_values_on_the_boundary_alone_mean_the_same_on_a_finer_mesh(fit, mesh):
    model = fit([heated(mesh(17), seed) for seed in range(16)], "given", "T", epochs=60)
    for size in (17, 49):
        score = model.evaluate([heated(mesh(size), seed) for seed in (50, 51, 52)])["T"]
        assert score.relative_l2 < 0.1 * score.baseline_relative_l2


def test_outputs_on_points_and_on_cells_keep_their_places(fit, mesh):
    def sample(size, k):
        domain = mesh(size)
        x, centres = domain.points[:, 0], domain.cell_centres().points
        return Sample(domain, {"k": k, "p": k * x, "U": Field(centres[:, ::-1] * k, "cells")})

    model = fit([sample(7, k) for k in np.linspace(1, 2, 8)], "k", ["p", "U"], epochs=120)
    new = sample(10, 1.4)
    assert {n: a.shape for n, a in model.predict(new).items()} == {"p": (100,), "U": (162, 2)}
    assert max(score.relative_l2 for score in model.evaluate(new).values()) < 0.03
