"""Checks, warnings, calibrated bands and gradients."""

import copy
import warnings

import numpy as np
import pytest
import torch
from scipy.spatial import Delaunay

import kernop
from kernop import Domain, ExtrapolationWarning, Field, KernopError, Sample
from kernop.geometry.refinement import unevenly_refined
from kernop.learn import ranges


@pytest.fixture(scope="module")
def domains(grid):
    points = grid(9).points
    return {
        "grid": grid(9),
        "cloud": Domain(points**1.3),
        "mesh": Domain(points, Delaunay(points).simplices),
    }


@pytest.mark.parametrize("kind", ["grid", "cloud", "mesh"])
def test_refinement_keeps_measure_and_linear_fields_but_not_density(domains, kind):
    domain = domains[kind]
    finer, between, _ = unevenly_refined(domain)
    assert finer.measure == pytest.approx(domain.measure)
    np.testing.assert_allclose(between @ domain.points, finer.points, atol=1e-12)
    assert finer.points[:, 0].mean() < domain.points[:, 0].mean() - 0.05


@pytest.mark.parametrize("kind", ["grid", "mesh"])
def test_ordinary_held_out_data_pass_without_their_outputs(model, poisson, domains, kind):
    data = [Sample(domains[kind], {"f": poisson(domains[kind], i)["f"]}) for i in range(100, 110)]
    assert model.check(data).passed
    with warnings.catch_warnings(action="error"):
        model.predict(data)


def test_a_mesh_dependent_model_is_flagged(fit, pairs, poisson, grid):
    plain = {
        "channels": 16,
        "iterations": 2,
        "nodes": 1000,
        "radius": 0.5,
        "average": "plain",
        "sampling": "random",
        "smooth": False,
    }
    found = fit(pairs, model="gkn", gkn=plain, epochs=20).check(
        [poisson(grid(9), i) for i in range(100, 104)]
    )
    assert (found.mesh_dependent, found.outside, found.passed) == (["u"], {}, False)


def test_shifted_inputs_extents_and_coarse_meshes_are_flagged(model, pairs, poisson, grid):
    f, domain = pairs[0]["f"], pairs[0].domain
    cases = {
        'the minimum of "f"': Sample(domain, {"f": f + 3}),
        "the greatest x": Sample(Domain(domain.points * 1.3), {"f": f}),
        "the spacing": poisson(grid(4), 0),
    }
    for phrase, sample in cases.items():
        assert phrase in " ".join(model.check(sample).outside["sample 0"])
        with pytest.warns(ExtrapolationWarning) as caught:
            model.predict([sample, sample])
        assert len(caught) == 1


def test_a_parameter_that_was_constant_is_flagged_when_it_changes(fit, grid):
    def sample(k, c):
        return Sample(grid(4), {"k": k, "c": c, "u": k * grid(4).points[:, 0]})

    model = fit([sample(k, 7.0) for k in np.linspace(1, 2, 60)], ["k", "c"], epochs=1)
    found = model.check([sample(1.99, 7.0), sample(2.3, 7.0), sample(1.5, 7.1)]).outside
    assert found == {
        "sample 1": ['"k" is 2.3, but was 1 to 2 in training'],
        "sample 2": ['"c" is 7.1, but was 7 to 7 in training'],
    }


def test_a_band_covers_whole_fields_at_its_level(fit, pairs, poisson, tmp_path):
    model, fresh = fit(pairs, epochs=10), [poisson(pairs[0].domain, i) for i in range(100, 1600)]
    model.calibrate(fresh[:500])
    model.save(tmp_path / "m.safetensors")
    model = kernop.load(tmp_path / "m.safetensors")
    whole, probe = (model.interval(fresh[0], at=at)["u"] for at in (None, [[0.5, 0.5]]))
    assert np.subtract(*probe)[0] == pytest.approx(np.subtract(*whole)[0])
    bands = ((s["u"], *model.interval(s, 0.9)["u"]) for s in fresh[500:])
    inside = [((lower <= u) & (u <= upper)).all() for u, lower, upper in bands]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.03)


def test_calibration_refuses_training_samples_and_too_few(model, pairs, poisson):
    model = copy.deepcopy(model)
    with pytest.raises(KernopError, match="no calibration"):
        model.interval(pairs[0])
    with pytest.raises(KernopError, match="among the training data"):
        model.calibrate(pairs[-1:])
    model.calibrate([poisson(pairs[0].domain, i) for i in range(100, 109)])
    assert (np.subtract(*model.interval(pairs[0], 0.9)["u"]) < 0).all()
    with pytest.raises(KernopError, match="needs at least 19 calibration samples"):
        model.interval(pairs[0], 0.95)


@pytest.mark.parametrize("kind", ["multiscale", "gkn", "green"])
@pytest.mark.parametrize("periodic", [False, True])
def test_gradients_for_fields_and_parameters_match_finite_differences(fit, domains, kind, periodic):
    domain = domains["mesh"]
    if periodic:
        domain = Domain.from_grid(kernop.Grid((12,), (0,), (1,), "open"), period=1)

    def sample(seed):
        rng = np.random.default_rng(seed)
        f, k = rng.normal(size=domain.cell_count or 12), 1e5 + rng.random()
        u = np.roll(f, 3) if periodic else k * domain.cells_to_points(f)
        return Sample(domain, {"f": Field(f, "points" if periodic else "cells"), "k": k, "u": u})

    model = fit([sample(i) for i in range(8)], ["f", "k"], model=kind, green={"coefficients": 150})
    new = sample(50)
    f, k = (torch.tensor(new[name], requires_grad=True) for name in "fk")
    expected = model.predict(new)["u"]
    np.testing.assert_allclose(
        model(new, {"f": f})["u"].detach(), expected, atol=1e-4 * np.ptp(expected)
    )
    model.double()
    assert torch.autograd.gradcheck(
        lambda f, k: model(Sample(domain) if periodic else new, {"f": f, "k": k})["u"],
        (f, k), eps=1e-4, fast_mode=True,
    )  # fmt: skip


def test_a_sweep_over_decades_does_not_admit_far_smaller_values():
    collector = ranges.Collector()
    for value in np.logspace(2, 5, 30):
        collector.add({'"Re"': (value, 0)})
    flagged = [
        bool(ranges.outside(collector.ranges(), {'"Re"': (x, 0)})) for x in (-1e3, 1, 90, 1e5, 3e5)
    ]
    assert flagged == [True, True, False, False, True]


def test_calibration_knows_a_run_in_another_type_and_counts_it_once(model, pairs, poisson):
    model, new = copy.deepcopy(model), [poisson(pairs[0].domain, i) for i in (100, 101)]
    with pytest.raises(KernopError, match="among the training data"):
        model.calibrate([Sample(pairs[0].domain, {n: pairs[0][n].astype("f4") for n in "fu"})])
    model.calibrate(new * 3)
    assert len(model.description.calibration.scores["u"]) == 2
