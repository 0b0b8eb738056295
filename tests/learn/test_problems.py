"""Each kind of problem is learnt, and scored on samples that were not trained on."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, Delaunay

from kernop import Domain, Field, Grid, KernopError, Sample


def error(model, samples, field="u"):
    return model.evaluate(samples)[field].relative_l2


@pytest.mark.parametrize(("dim", "size"), [(1, 17), (3, 7)])
def test_other_dimensions(fit, poisson, grid, dim, size):
    model = fit([poisson(grid(size, dim), index) for index in range(40)], epochs=30)
    assert error(model, [poisson(grid(2 * size, dim), 100 + index) for index in range(5)]) < 0.15


def test_new_points_for_each_sample(fit, poisson):
    samples = [poisson(Domain(np.random.default_rng(i).random((200, 2))), i) for i in range(45)]
    assert error(fit(samples[:40], epochs=25), samples[40:]) < 0.2


def test_parameters_alone_and_several_outputs(fit, name, grid):
    def sample(domain, a, b):
        x = domain.points
        return Sample(domain, {"mu": [a, 1e4 * b], "u": a * x[:, 0] + b, "v": b * x[:, ::-1]})

    parameters = np.random.default_rng(0).uniform(1, 2, (19, 2))
    model = fit(
        [sample(grid(6), *mu) for mu in parameters], "mu", ["u", "v"], epochs=40, model=name
    )
    unseen = sample(grid(17), 1.4, 1.7)
    assert max(error(model, unseen, "u"), error(model, unseen, "v")) < 0.05
    assert model.predict(unseen)["v"].shape == (17**2, 2)


def test_the_shape_of_a_surface_alone(fit):
    def sample(seed, count):
        rng = np.random.default_rng(seed)
        axes, points = rng.uniform(0.5, 1, 3), rng.normal(size=(count, 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        normals = points / axes / np.linalg.norm(points / axes, axis=1, keepdims=True)
        return Sample(Domain(points * axes, ConvexHull(points).simplices), {"u": normals[:, 0]})

    model = fit([sample(seed, 300) for seed in range(16)], [], epochs=30)
    assert error(model, [sample(seed, 1200) for seed in (100, 101)]) < 0.1


def test_a_layer_at_the_wall_of_a_mesh_graded_1000_to_1(fit):
    def sample(radius, around, outward):
        angles, heights = (
            np.arange(around) / around * 2 * np.pi,
            np.geomspace(0.001, 1.001, outward) - 0.001,
        )
        points = (np.exp(1j * angles)[:, None] * (radius + heights)).ravel()
        i, j = np.mgrid[:around, : outward - 1].reshape(2, -1)
        a, b = i * outward + j, (i + 1) % around * outward + j
        cells = np.r_[np.c_[a, b, b + 1], np.c_[a, b + 1, a + 1]]
        layer = np.exp(-np.tile(heights, around) / 0.002) * points.real / abs(points)
        return Sample(Domain(np.c_[points.real, points.imag], cells), {"u": layer})

    model = fit([sample(radius, 32, 30) for radius in np.linspace(0.01, 0.02, 8)], [], epochs=60)
    assert model.evaluate(sample(0.0137, 56, 47))["u"].relative_l2_points < 0.1


def test_a_periodic_domain_has_no_seam(fit, name):
    def sample(count, index):
        domain = Domain.from_grid(Grid((count,), (0,), (2,), "open"), period=2)
        x = np.pi * domain.points[:, 0] + 2.4 * index
        return Sample(domain, {"f": np.sin(x), "u": np.cos(x)})

    model = fit([sample(15, index) for index in range(19)], epochs=40, model=name)
    assert error(model, sample(64, 50)) < (0.05 if name == "multiscale" else 0.3)
    left, right = model.predict(sample(15, 50), at=[1e-4, 2 - 1e-4])["u"]
    assert left == pytest.approx(right, abs=0.01)
    assert model.predict(sample(15, 50), at=[20 + 1e-4])["u"] == pytest.approx(left, abs=1e-4)


def test_outputs_fill_a_region_that_the_inputs_only_bound(fit, grid):
    edge = Domain(np.c_[np.linspace(0, 1, 30), np.zeros(30)])

    def sample(a, b, region):
        x, y = region.points.T
        fields = {"f": a + b * edge.points[:, 0], "u": (a + b * x) * (1 + y)}
        return Sample(edge, fields, output_domain=region)

    model = fit(
        [sample(*ab, grid(9)) for ab in np.random.default_rng(0).normal(size=(19, 2))], epochs=90
    )
    assert error(model, sample(0.7, -0.3, grid(20))) < 0.1
    with pytest.raises(KernopError, match="no output points"):
        model.predict(Sample(edge, {"f": np.ones(30)}))


def test_fields_on_cells(fit, poisson, grid):
    def sample(size, index):
        domain = Domain(grid(size).points, Delaunay(grid(size).points).simplices)
        centres = poisson(domain.cell_centres(), index)
        return Sample(domain, {name: Field(centres[name], "cells") for name in "fu"})

    model = fit([sample(9, index) for index in range(32)], epochs=30)
    assert error(model, [sample(14, 100 + index) for index in range(4)]) < 0.15


def gradients(poisson, domain, index, kind):
    """u, and its gradient and Hessian by central differences."""
    steps = 1e-3 * np.eye(2)

    def u(shift):
        return poisson(Domain(domain.points + shift), index)["u"]

    gradient = np.stack([u(s) - u(-s) for s in steps], axis=1)
    hessian = np.array(
        [[u(s + t) - u(s - t) - u(t - s) + u(-s - t) for s in steps] for t in steps]
    ).T
    fields = {"g": Field(gradient, kind=kind), "h": Field(hessian, kind="tensor"), "u": u(0)}
    return Sample(domain, fields | {"f": poisson(domain, index)["f"]})


@pytest.mark.parametrize("size", [8, 9])
def test_a_symmetric_model_turns_vectors_and_tensors_exactly(fit, name, poisson, grid, size):
    samples = [gradients(poisson, grid(size), index, "vector") for index in range(4)]
    model = fit(samples, ["g"], ["h", "u"], model=name, symmetry="box")
    turn, points = np.array([[0, -1], [1, 0]]), grid(size).points
    turned = Sample(Domain((points - 0.5) @ turn.T + 0.5), {"g": samples[0]["g"] @ turn.T})
    first, second = model.predict([samples[0], turned])
    for found, expected in (second["u"], first["u"]), (second["h"], turn @ first["h"] @ turn.T):
        assert np.linalg.norm(found - expected) < 1e-4 * np.linalg.norm(expected)


def test_symmetry_helps_to_learn_a_vector_field(fit, poisson, grid):
    samples = [gradients(poisson, grid(9), index, None) for index in range(8)]
    with pytest.raises(KernopError, match="--vectors g or --invariant g"):
        fit(samples, "f", "g", symmetry="box")
    plain, symmetric = (
        fit(samples[:3], "f", "g", epochs=200, vectors="g", symmetry=s) for s in (None, "box")
    )
    assert error(symmetric, samples[3:], "g") < 0.8 * error(plain, samples[3:], "g")


@pytest.mark.parametrize("outputs", [(3, 0.1, 0.9), (80, 0.1, 0.3)], ids=["sensors", "patch"])
def test_outputs_at_few_places_still_see_the_whole_input(fit, grid, outputs):
    (count, lower, upper), k = outputs, np.pi * np.arange(1, 9)
    domain, places = grid(48, 1), Domain.from_grid(Grid((count,), (lower,), (upper,)))

    def sample(c):
        fields = {"f": np.sin(domain.points * k) @ c, "u": np.sin(places.points * k) @ (c / k)}
        return Sample(domain, fields, output_domain=places)

    samples = list(map(sample, np.random.default_rng(0).normal(size=(70, 8))))
    assert error(fit(samples[:64], epochs=25), samples[64:]) < 0.15


def test_a_boundary_layer_on_shared_bare_points_is_learnt_between_them(fit):
    def sample(columns, rows, slope):
        x, y = np.meshgrid(np.linspace(0, 1, columns), np.r_[0, np.geomspace(1e-3, 1, rows)])
        u = (1 + slope * x) * np.exp(-y / 0.01)
        return Sample(Domain(np.c_[x.ravel(), y.ravel()]), {"slope": slope, "u": u.ravel()})

    model = fit([sample(16, 24, slope) for slope in np.linspace(0, 1, 19)], "slope", epochs=40)
    assert model.evaluate(sample(23, 41, 0.4))["u"].relative_l2_points < 0.05


def test_a_vector_in_the_plane_may_have_a_third_component(fit, poisson, grid):
    def sample(index):
        plain = gradients(poisson, grid(7), index, "vector")
        return Sample(plain.domain, {"f": plain["f"], "g": np.c_[plain["g"], np.zeros(49)]})

    samples = list(map(sample, range(20)))
    with pytest.raises(KernopError, match="--vectors g or --invariant g"):
        fit(samples, "f", "g", symmetry="box")
    model = fit(samples[:19], "f", "g", epochs=50, symmetry="box", vectors="g")
    assert error(model, samples[19], "g") < 0.2


def test_a_line_is_refused_by_a_model_of_the_plane(fit, pairs):
    line = Domain(np.linspace([0, 0], [1, 1], 30))
    with pytest.raises(KernopError, match="is a curve or a surface"):
        fit(pairs).predict(Sample(line, {"f": np.ones(30)}))
