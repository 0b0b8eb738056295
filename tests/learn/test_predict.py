"""A prediction belongs to the function, not to its discretisation."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from kernop import Domain, Field, KernopError, Sample
from kernop.nn import gkn
from kernop.nn.multiscale import network

RNG = np.random.default_rng(0)
CLOUD = RNG.random((900, 2))


def close(found, expected, tolerance=1e-4):
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("kind", ["own", "finer", "odd", "graded mesh", "cloud"])
def test_held_out_error_is_small_on_any_discretisation(model, name, poisson, grid, kind):
    graded = grid(30).points ** 2
    domain = {
        "own": grid(9),
        "finer": grid(65),
        "odd": grid(14),
        "graded mesh": Domain(graded, Delaunay(graded).simplices),
        "cloud": Domain(CLOUD),
    }[kind]
    score = model.evaluate([poisson(domain, 100 + index) for index in range(6)])["u"]
    assert score.relative_l2 < (0.1 if name == "multiscale" else 0.25)
    assert score.baseline_relative_l2 > 0.9


def test_the_gkn_of_a_coarse_grid_loses_little_at_other_offsets(fit, pairs, poisson, grid):
    settings = {"channels": 16, "iterations": 3, "nodes": 81, "radius": 0.3}
    model = fit(pairs, model="gkn", epochs=100, gkn=settings)
    own, odd = (
        model.evaluate([poisson(grid(size), 100 + index) for index in range(6)])["u"].relative_l2
        for size in (9, 14)
    )
    assert odd < 1.4 * own < 0.3


def test_a_mesh_much_coarser_than_the_model_gives_no_holes(fit, poisson, grid):
    model = fit([poisson(grid(33), index) for index in range(16)], epochs=40)
    points = grid(7).points
    for domain in (grid(7), Domain(points), Domain(points, Delaunay(points).simplices)):
        close(
            model.predict(poisson(domain, 100), at=CLOUD)["u"],
            poisson(Domain(CLOUD), 100)["u"],
            0.3,
        )


def test_a_batch_of_unlike_meshes_equals_each_alone(model, poisson, grid):
    corners = grid(2).points
    domains = [Domain(np.r_[corners, CLOUD[:n]]) for n in (1, 3)] + [grid(9), grid(9), grid(20)]
    samples = [poisson(domain, index) for index, domain in enumerate(domains)]
    for sample, together in zip(samples, model.predict(samples), strict=True):
        close(together["u"], model.predict(sample)["u"])


def test_results_follow_the_order_of_the_points(model, poisson):
    order = RNG.permutation(len(CLOUD))
    first, second = (
        model.predict(poisson(Domain(points), 0))["u"] for points in (CLOUD, CLOUD[order])
    )
    close(second, first[order])


def test_coincident_points_and_a_point_in_no_cell_change_nothing(model, poisson, grid):
    points = grid(12).points
    cells = Delaunay(points).simplices
    plain = model.predict(poisson(Domain(points, cells), 0))["u"]
    more = model.predict(poisson(Domain(np.r_[points, points[40:43], [[0.3, 0.4]]], cells), 0))["u"]
    close(more[:-1], np.r_[plain, plain[40:43]], 1e-3)


def test_at_gives_the_same_values_in_chunks_of_any_size(model, poisson, monkeypatch):
    sample = poisson(Domain(CLOUD), 0)
    whole = model.predict(sample)["u"]
    monkeypatch.setattr(network, "CHUNK", 100)
    monkeypatch.setattr(gkn, "CHUNK_NUMBERS", 1)
    close(model.predict(sample, at=CLOUD[::-2])["u"], whole[::-2])
    close(model.predict(sample, at=CLOUD[5])["u"], whole[5:6])


@pytest.mark.parametrize(
    "points", [Domain(CLOUD[:150]).points, np.mgrid[:9, :9].reshape(2, -1).T / 8]
)
def test_units_and_position_change_nothing(fit, name, poisson, points):
    samples, results = [poisson(Domain(points), index) for index in range(4)], []
    for domain in map(Domain, (points, points * 1000, points + 1e5)):
        moved = [Sample(domain, sample.fields) for sample in samples]
        results.append(fit(moved, model=name, optimiser="adam").predict(moved[0])["u"])
    close(results[1], results[0], 0.01)
    close(results[2], results[0], 0.01)


def test_a_flat_domain_may_have_a_third_coordinate_or_not(model, poisson):
    sample = poisson(Domain(CLOUD), 0)
    flat = Sample(Domain(np.c_[CLOUD, np.zeros(len(CLOUD))]), sample.fields)
    close(model.predict(flat)["u"], model.predict(sample)["u"])


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        (CLOUD * 1000, CLOUD[:, 0], "units"),
        (CLOUD / 1000, CLOUD[:, 0], "units"),
        (CLOUD + 50, CLOUD[:, 0], "origin"),
        (CLOUD[:, 0], CLOUD[:, 0], "trained in 2 dimensions"),
        (RNG.random((900, 3)), CLOUD[:, 0], "trained in 2 dimensions"),
        (CLOUD, CLOUD, r'"f" has shape \(900, 2\)'),
        (CLOUD, Field(np.ones(7)), r'"f" has shape \(7,\)'),
    ],
)
def test_a_sample_that_does_not_fit_is_refused_by_name(model, points, values, message):
    with pytest.raises(KernopError, match=f"run 7.*{message}"):
        model.predict(Sample(Domain(points), {"f": values}, name="run 7"))
