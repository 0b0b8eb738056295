import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Hierarchy, Lattice, Sampler, Scales, choose_scales
from kernop.geometry.symmetry import representation, turns


def grid(size, dim=2, layout="nodes", period=None):
    return Domain.from_grid(Grid((size,) * dim, (0,) * dim, (1,) * dim, layout), period)


def unit_scales(cells, dim=2, periodic=False):
    lattice = Lattice(
        (0,) * dim, (1 / cells,) * dim, (cells + 1 - periodic,) * dim, (periodic,) * dim
    )
    return Scales(lattice, ((0,) * dim, (1,) * dim))


def chosen(domain, nodes=4000, symmetry=None):
    frame = Frame.around([("", [domain])])
    return choose_scales([domain], frame, turns(symmetry, frame), nodes)


def averaged(hierarchy, values, index=0):
    for matrix in hierarchy.into[index]:
        values = matrix @ values
    return values


def wave(points):
    return np.sin(2 * np.pi * points + 0.4).prod(axis=1)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("layout", ["nodes", "cells", "open"])
def test_on_its_own_grid_the_ways_in_and_out_are_the_identity(rng, dim, layout):
    domain = grid(6, dim, layout)
    scales, aligned = chosen(domain)
    hierarchy, values = Hierarchy(scales, domain), rng.normal(size=len(domain))
    assert aligned
    np.testing.assert_allclose(averaged(hierarchy, values), values, atol=1e-6)
    np.testing.assert_allclose(hierarchy.out(0, domain.points) @ values, values, atol=1e-6)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kind", ["coarse grid", "fine grid", "coarse mesh", "fine mesh", "cloud"])
def test_any_discretisation_fills_the_lattice_and_keeps_a_plane(rng, box_mesh, dim, kind):
    size = 3 if "coarse" in kind else 20
    domain = Domain(*box_mesh(size, dim)) if "mesh" in kind else grid(size, dim)
    if kind == "cloud":
        domain = Domain(np.r_[rng.random((9**dim, dim)), grid(2, dim).points])
    hierarchy, slope = Hierarchy(unit_scales(8, dim), domain), np.array([1, -2, 0.5])[:dim]
    level = hierarchy.levels[0]
    assert len(level) == 9**dim
    assert np.median(level.occupancy) == 1
    assert hierarchy.deposits[0][0].mass.sum() / 8**dim == pytest.approx(domain.measure, 1e-5)
    errors = averaged(hierarchy, domain.points @ slope) - level.positions @ slope
    assert np.abs(errors).mean() < 0.12 / 8 * np.linalg.norm(slope)


@pytest.mark.parametrize("periodic", [False, True])
def test_the_way_out_is_of_fourth_order(rng, periodic):
    points, sizes, errors = rng.random((500, 2)), np.array([16, 32, 64]), []
    for size in sizes:
        hierarchy = Hierarchy(unit_scales(size, periodic=periodic), grid(size + 1))
        errors.append(
            np.abs(
                hierarchy.out(0, points) @ wave(hierarchy.levels[0].positions) - wave(points)
            ).mean()
        )
    assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] == pytest.approx(-4, abs=0.25)
    assert errors[-1] < 1e-5


def test_the_way_in_is_of_fourth_order_for_fine_data():
    domain, sizes, errors = grid(256, layout="open", period=1), np.array([8, 16, 32]), []
    for size in sizes:
        hierarchy = Hierarchy(unit_scales(size, periodic=True), domain)
        expected = wave(hierarchy.levels[0].positions)
        errors.append(np.abs(averaged(hierarchy, wave(domain.points)) - expected).mean())
    assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] == pytest.approx(-4, abs=0.25)
    assert errors[-1] < 1e-5


def test_the_average_weighs_by_measure_and_not_by_the_density_of_points():
    ticks = np.r_[np.linspace(0, 0.499, 5000), np.linspace(0.501, 1, 100)]
    hierarchy = Hierarchy(unit_scales(4, 1), Domain(ticks))
    assert averaged(hierarchy, ticks > 0.5)[2] == pytest.approx(0.5, abs=0.01)


def test_a_curve_has_nodes_only_near_it():
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    circle = Domain(0.5 + 0.4 * np.c_[np.cos(angles), np.sin(angles)])
    counts = [len(level) for level in Hierarchy(unit_scales(256), circle).levels]
    assert counts[0] < 3 * 0.8 * np.pi * 256
    assert counts[1] == pytest.approx(counts[0] / 2, rel=0.3)


def test_levels_follow_the_training_mesh_and_then_no_other(ring_mesh):
    def ring(rings, angles):
        return Domain(*ring_mesh(0.001, 1, rings, np.linspace(0, 2 * np.pi, angles + 1)))

    scales, aligned = chosen(ring(70, 64))
    assert not aligned
    assert scales.fine[-1].step < 3 * 0.001 * 2 * np.pi / 64
    coarse, fine = (Hierarchy(scales, domain) for domain in (ring(35, 48), ring(140, 128)))
    assert sum(map(len, fine.levels)) < 3 * 70 * 64
    for a, b in zip(coarse.levels, fine.levels, strict=True):
        assert a.occupancy.sum() == pytest.approx(b.occupancy.sum(), rel=0.05)


def test_even_points_get_no_finer_levels(rng):
    assert chosen(Domain(rng.random((3000, 2))))[0].regions == ()


def test_a_grid_too_large_to_afford_gets_a_coarser_lattice():
    scales, aligned = chosen(grid(129), nodes=1000)
    assert (scales.base.counts, aligned) == ((32, 32), False)


def test_nodes_are_added_for_a_domain_that_leaves_the_box():
    domain = Domain(grid(25).points * 1.5 - 0.25)
    positions = Hierarchy(unit_scales(16), domain).levels[0].positions
    np.testing.assert_allclose(np.unique(positions), np.unique(domain.points))


def test_sampler_passes_through_the_points_and_reaches_across_a_period(rng):
    domain = Domain(rng.random((4000, 2)), period=1)
    sampler, values, seam = (
        Sampler(domain),
        wave(domain.points),
        np.c_[np.zeros(9), np.arange(9) / 9],
    )
    np.testing.assert_allclose(sampler.at(domain.points) @ values, values, atol=1e-5)
    np.testing.assert_allclose(sampler.at(seam) @ values, wave(seam), atol=0.02)


@pytest.mark.parametrize(
    ("sides", "symmetry", "count"),
    [((1, 1), "box", 8), ((2, 1), "mirror", 4), ((1, 1, 1), "box", 48), ((2, 1, 1), "box", 16)],
)
def test_the_group_of_a_box(sides, symmetry, count):
    frame = Frame.around([("", [Domain(grid(2, len(sides)).points * sides)])])
    group = turns(symmetry, frame)
    assert len({turn.astype(int).tobytes() for turn in group}) == count
    vector = np.arange(1.0, len(sides) + 1)
    for turn in group:
        matrix, turned = representation([("vector", 1), ("tensor", 1)], turn), turn @ vector
        row = np.r_[vector, np.outer(vector, vector).ravel()] @ matrix
        np.testing.assert_array_equal(row, np.r_[turned, np.outer(turned, turned).ravel()])


def test_swaps_of_unequal_sides_are_refused():
    with pytest.raises(KernopError, match="mirror"):
        turns("box", Frame.around([("", [Domain(grid(2).points * (2, 1))])]))


@pytest.mark.parametrize("bare", [False, True])
def test_a_thin_channel_has_nodes_across_it(box_mesh, bare):
    points, cells = box_mesh(29, 2)
    points[:, 1] += 0.04 * np.sin(2 * np.pi * points[:, 1])
    scales, _ = chosen(Domain(points * [100, 1], None if bare else cells))
    assert scales.base.counts == pytest.approx((21, 21), abs=2)
