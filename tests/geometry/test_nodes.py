import numpy as np
import pytest
from scipy.sparse import csr_array

from kernop.geometry import Domain, Grid, nystrom_nodes
from kernop.geometry.nodes import Strata, inside_cells, variation


@pytest.mark.parametrize("method", ["stratified", "random"])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_nodes_are_distinct_and_carry_the_whole_measure(rng, method, dim):
    weights = rng.random(300) ** 8 * (np.arange(300) % 3 > 0)
    domain = Domain(rng.random((300, dim)), weights=weights)
    for count in 1, 2, 30, 199, 250:
        for source in rng, None:
            nodes = nystrom_nodes(domain, count, method=method, rng=source)
            assert len(set(nodes.indices)) == min(count, 200)
            assert nodes.weights.sum() == pytest.approx(domain.measure)
            assert weights[nodes.indices].all()
    np.testing.assert_array_equal(nystrom_nodes(domain, 300, method=method).weights, weights)


@pytest.mark.parametrize("layout", ["nodes", "cells", "open"])
@pytest.mark.parametrize(
    ("shape", "upper", "count", "blocks"),
    [
        ((61, 61), (1, 1), 256, [16, 16]),
        ((90, 40), (4, 1), 100, [20, 5]),
        ((99, 3), (1, 1), 90, [30, 3]),
    ],
)
def test_fixed_nodes_of_a_grid_form_a_lattice(layout, shape, upper, count, blocks):
    domain = Domain.from_grid(Grid(shape, (0, 0), upper, layout))
    points = domain.points[nystrom_nodes(domain, count).indices]
    assert len(points) == count
    assert [len(set(column)) for column in points.T] == blocks


def test_a_dense_region_attracts_no_nodes(box_mesh):
    points, cells = box_mesh(120, 2)
    domain = Domain(points**3, cells)
    nodes = nystrom_nodes(domain, 64)
    counts = np.histogram2d(*domain.points[nodes.indices].T, bins=4, range=[[0, 1], [0, 1]])[0]
    assert (counts == 4).all()
    assert nodes.weights == pytest.approx(1 / 64, rel=0.1)


def test_stratified_draws_are_unbiased_and_vary_less_than_random_ones(rng, box_mesh):
    points, cells = box_mesh(40, 2)
    domain = Domain(points**2, cells)
    sums = {}
    for method in "stratified", "random":
        draws = [nystrom_nodes(domain, 64, method=method, rng=rng) for _ in range(300)]
        sums[method] = [nodes.weights @ domain.points[nodes.indices, 0] for nodes in draws]
    assert np.mean(sums["stratified"]) == pytest.approx(0.5, abs=1e-3)
    assert 0 < np.std(sums["stratified"]) < np.std(sums["random"]) / 5


@pytest.mark.parametrize("count", [16, 50])
@pytest.mark.parametrize(("shift", "scale"), [(1e5, 1), (0, 1000)])
def test_fixed_nodes_ignore_order_shift_and_units(rng, box_mesh, count, shift, scale):
    for points in box_mesh(24, 2)[0], box_mesh(9, 3)[0], rng.random((500, 2)):
        order = rng.permutation(len(points))
        moved = nystrom_nodes(Domain(points[order] * scale + shift), count)
        np.testing.assert_array_equal(
            order[moved.indices], nystrom_nodes(Domain(points), count).indices
        )


def test_places_inside_cells_go_half_by_measure_and_half_by_cell(rng):
    ticks = np.r_[np.linspace(0, 0.01, 100), 1]
    places = csr_array(inside_cells(Domain(ticks, np.c_[:100, 1:101]), 20_000, rng)) @ ticks
    assert np.mean(places < 0.01) == pytest.approx(0.5, abs=0.02)
    assert places[places > 0.01].mean() == pytest.approx(0.505, abs=0.02)


def test_importance_puts_nodes_at_a_jump_and_keeps_the_integral_unbiased():
    domain = Domain.from_grid(Grid((81, 81), (0, 0), (1, 1)))
    x, y = domain.points.T
    values = np.where(x + 0.3 * y > 0.55, 4.0, 1.0)
    importance, rng = variation(domain, values[:, None], 100), np.random.default_rng(0)
    strata = Strata(domain, 100, importance)
    draws = [strata.nodes(rng) for _ in range(2000)]
    near = abs(x + 0.3 * y - 0.55) < 0.05
    assert np.mean([near[nodes.indices].mean() for nodes in draws]) > 1.5 * near.mean()
    estimates = [nodes.weights @ (values * y)[nodes.indices] for nodes in draws]
    error = np.mean(estimates) - domain.weights @ (values * y)
    assert abs(error) < 3 * np.std(estimates) / 2000**0.5 < 0.01
    fixed = nystrom_nodes(domain, 100, importance=importance)
    assert fixed.weights.sum() == pytest.approx(1)
