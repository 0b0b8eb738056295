"""The Green's function model, and what a model shows of itself."""

import numpy as np
import pytest
import torch

import kernop
from kernop import Domain, KernopError, Sample
from kernop.nn.green.shapes import softened
from kernop.problems import poisson2d

SMALL = {"model": "green", "green": {"coefficients": 300}, "epochs": 1}


def exact(x, y):
    return np.minimum(x, y) * (1 - np.maximum(x, y))


def line_pair(seed, sources, targets, length=1.0, origin=0.0):
    """−u″ = f with u = 0 at both ends, in any units."""
    modes = np.arange(1, 13)
    amplitudes = np.random.default_rng(seed).normal(size=12)
    f = np.sin(np.pi * np.outer(sources, modes)) @ amplitudes
    u = np.sin(np.pi * np.outer(targets, modes)) @ (amplitudes * (length / np.pi / modes) ** 2)
    domain, outputs = (Domain(origin + length * x) for x in (sources, targets))
    return Sample(domain, {"f": f, "u": u}, output_domain=outputs)


X, Y = np.linspace(0, 1, 41), np.linspace(0, 1, 90)


@pytest.fixture(scope="module")
def green():
    return kernop.fit([line_pair(i, Y, X, 2000, 5e4) for i in range(15)], "f", "u", **SMALL)


def test_the_kernel_is_the_exact_one_in_physical_units(green):
    found, true = green.kernel(5e4 + 2000 * X, 5e4 + 2000 * Y), 2000 * exact(X[:, None], Y)
    assert np.linalg.norm(found - true) < 2e-3 * np.linalg.norm(true)


@pytest.mark.parametrize("sources", [np.linspace(0, 1, 300) ** 1.5, np.linspace(0, 1, 9001)])
def test_it_predicts_on_graded_and_on_very_many_points(green, sources):
    sample = line_pair(99, sources, np.linspace(0, 1, 17), 2000, 5e4)
    assert green.evaluate(sample)["u"].relative_l2 < 1e-3


def test_it_is_affine_and_zero_forcing_gives_zero(green):
    a, b = (line_pair(seed, Y, X, 2000, 5e4) for seed in (50, 51))

    def predicted(f):
        return green.predict(Sample(a.domain, {"f": f}, output_domain=a.targets))["u"]

    mixed = 3 * predicted(a["f"]) - 2 * predicted(b["f"])
    size = abs(mixed).max()
    np.testing.assert_allclose(predicted(3 * a["f"] - 2 * b["f"]), mixed, atol=1e-6 * size)
    assert abs(predicted(0 * a["f"])).max() < 1e-4 * size


def test_boundary_values_parameters_and_channels_are_learnt():
    def sample(seed):
        one, two, end = line_pair(seed, Y, Y), line_pair(seed + 500, Y, Y), np.sin(seed)
        u = np.c_[one["u"] + 0.1 + 0.2 * end * Y, one["u"] - 2 * two["u"]]
        return Sample(one.domain, {"f": np.c_[one["f"], two["f"]], "end": end, "u": u})

    model = kernop.fit([sample(i) for i in range(40)], ["f", "end"], "u", **SMALL)
    assert model.evaluate(sample(77))["u"].relative_l2 < 1e-3
    kernel = model.kernel([0.3], [0.6])[0, 0]
    np.testing.assert_allclose(kernel, exact(0.3, 0.6) * np.array([[1, 0], [1, -2]]), atol=2e-3)


def test_five_pairs_give_poisson_in_the_plane_on_any_grid(grid, tmp_path):
    def pairs(count, size, seed):
        arrays = poisson2d.generate(count, size, seed=seed)
        return [Sample(grid(size), {n: a[i] for n, a in arrays.items()}) for i in range(count)]

    options = SMALL | {"green": {"coefficients": 700}}
    kernop.fit(pairs(5, 17, 0), "f", "u", **options).save(tmp_path / "m.safetensors")
    model = kernop.load(tmp_path / "m.safetensors")
    coarse, fine = (model.evaluate(pairs(8, size, 1))["u"].relative_l2 for size in (17, 25))
    assert max(coarse, fine) < 0.04
    assert fine < 1.2 * coarse


@pytest.mark.parametrize(("dim", "power"), [(1, 1), (1, 0), (2, 0), (2, -1), (3, -1)])
def test_softening_keeps_the_integral_of_a_singularity(dim, power):
    r = (torch.arange(100_000).double() + 0.5) / 100_000
    found = (softened(r**2, torch.tensor(0.7), power, dim) * r ** (dim - 1)).mean()
    assert found == pytest.approx(1 / (dim + power) if power else -1 / dim**2, abs=1e-6)


def test_the_response_of_a_green_model_is_its_kernel(green):
    sample = line_pair(3, Y, X, 2000, 5e4)
    found, true = green.response(sample, [5e4 + 2000 * Y[30]])["u"], 2000 * exact(X, Y[30])
    assert np.linalg.norm(found - true) < 5e-3 * np.linalg.norm(true)


def test_the_response_of_any_model_matches_a_finite_difference(model, pairs):
    sample, change = pairs[0], np.eye(81)[40] * 0.02
    up, down = (
        model.predict(Sample(sample.domain, {"f": sample["f"] + s * change})) for s in (1, -1)
    )
    slope = (up["u"] - down["u"]) / 0.04 / sample.domain.weights[40]
    found = model.response(sample, [0.5, 0.5])["u"]
    np.testing.assert_allclose(found, slope, atol=0.01 * abs(slope).max())
    with pytest.raises(KernopError, match="no single kernel"):
        model.kernel([[0, 0]], [[1, 1]])


def test_a_steep_solution_for_zero_forcing_does_not_spoil_the_kernel():
    def sample(seed):
        pair = line_pair(seed, Y, Y)
        return Sample(pair.domain, {"f": pair["f"], "u": pair["u"] + 0.1 * np.tanh(40 * (Y - 0.5))})

    model = kernop.fit([sample(i) for i in range(30)], "f", "u", **SMALL)
    true = exact(Y[:, None], Y)
    assert np.linalg.norm(model.kernel(Y, Y) - true) < 0.02 * np.linalg.norm(true)
    assert model.evaluate(sample(77))["u"].relative_l2 < 5e-3
