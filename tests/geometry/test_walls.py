import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid, nearest_wall, triangulate


def unit_box(n, dim, period=None):
    return Domain.from_grid(Grid((n,) * dim, (0,) * dim, (1,) * dim), period)


def test_the_walls_of_a_grid_are_its_box():
    domain = Domain.from_grid(Grid((4, 4), (0, 0), (2, 1), "cells"))
    wall = nearest_wall(domain, [[0.1, 0.5], [1, 0.75], [2, 0], [2.3, 1.4]])
    assert wall.distance == pytest.approx([0.1, 0.25, 0, -0.5])
    assert np.allclose(wall.normal, [[1, 0], [0, -1], [-(0.5**0.5), 0.5**0.5], [-0.6, -0.8]])


@pytest.mark.parametrize("kind", ["mesh", "graded mesh", "bare points"])
@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_a_box_has_the_same_walls_however_it_is_given(rng, box_mesh, kind, periodic, dim):
    points, cells = box_mesh(7, dim)
    if kind == "graded mesh":
        points = (4000**points - 1) / 3999
    period = [periodic] + [0] * (dim - 1)
    domain = Domain(points + 1e3, None if kind == "bare points" else cells, period=period)
    rim = points[np.isin(points[:, periodic:], [0, 1]).any(axis=1)]
    queries = np.concatenate([rim, 2 * rng.random((500, dim)) - 0.5])
    wall = nearest_wall(domain, queries + 1e3)
    exact = nearest_wall(unit_box(2, dim, period), queries)
    np.testing.assert_allclose(wall.distance, exact.distance, atol=1e-9)
    np.testing.assert_allclose(wall.normal, exact.normal, atol=1e-6)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_sign_is_right_all_round_a_jagged_shape(rng, box_mesh, dim):
    points, cells = box_mesh(5, dim)
    cells = cells[rng.random(len(cells)) < 0.7]
    points = points**3
    queries = 1.2 * rng.random((2000, dim)) - 0.1
    corners = points[cells]
    local = (queries - corners[:, :1]) @ np.linalg.inv(corners[:, 1:] - corners[:, :1])
    inside = ((local >= 0).all(axis=2) & (local.sum(axis=2) <= 1)).any(axis=0)
    domain = Domain(points, cells)
    wall = nearest_wall(domain, queries)
    np.testing.assert_array_equal(wall.distance > 0, inside)
    feet = queries - wall.distance[:, None] * wall.normal
    assert np.abs(nearest_wall(domain, feet).distance).max() < 1e-9


@pytest.mark.parametrize("bare", [False, True])
def test_a_graded_ring_with_a_doubled_seam(ring_mesh, bare):
    points, cells = ring_mesh(0.001, 1, 70, np.linspace(0, 2 * np.pi, 65))
    radii = np.linalg.norm(points, axis=1)
    wall = nearest_wall(Domain(points, None if bare else cells), points)
    np.testing.assert_allclose(wall.distance, np.minimum(radii - 0.001, 1 - radii), 2e-3, 1e-12)
    inner = radii < 0.4
    assert np.allclose(wall.normal[inner], points[inner] / radii[inner, None], atol=1e-6)


def test_the_sides_of_a_thin_edge_face_away_from_each_other():
    gap = 1e-5
    points = [[0, 0], [-1, gap], [-1, -gap], [-1, 1], [-1, -1], [1, 0]]
    domain = Domain(points, [[0, 1, 3], [0, 3, 5], [0, 2, 4], [0, 4, 5]])
    queries = [[-0.5, gap / 2], [-0.5, -gap / 2], [0, 0], [-0.5, gap / 4], [0.01, 0]]
    wall = nearest_wall(domain, queries)
    assert np.allclose(wall.normal, [[0, 1], [0, -1], [1, 0], [0, 1], [1, 0]], atol=1e-4)
    assert wall.distance == pytest.approx([0, 0, 0, -gap / 4, 0.01], abs=1e-12)


@pytest.mark.parametrize(("dim", "count", "tolerance"), [(2, 4000, 0.03), (3, 8000, 0.09)])
def test_scattered_points_show_their_hole_and_no_other(rng, dim, count, tolerance):
    points = 2 * rng.random((count, dim)) - 1
    points = points[np.linalg.norm(points, axis=1) > 0.6]
    domain = Domain(points)
    exact = np.minimum(np.linalg.norm(points, axis=1) - 0.6, 1 - np.abs(points).max(axis=1))
    assert np.abs(nearest_wall(domain, points).distance - exact).mean() < tolerance
    assert nearest_wall(domain, np.zeros((1, dim))).distance == pytest.approx(-0.6, abs=0.08)
    assert Domain(points, triangulate(domain)).measure == pytest.approx(domain.measure, rel=0.08)


def test_a_fully_periodic_domain_has_no_wall(rng, box_mesh):
    mesh, cloud = Domain(*box_mesh(4, 2), period=1), Domain(rng.random((500, 2)), period=1)
    for domain in unit_box(4, 2, 1), mesh, cloud:
        wall = nearest_wall(domain, [[0.1, 0.2]])
        assert (wall.distance.tolist(), wall.normal.tolist()) == ([np.inf], [[0, 0]])


def test_a_curve_has_no_inside():
    with pytest.raises(KernopError, match="no inside"):
        nearest_wall(Domain([[0, 0], [1, 1]], [[0, 1]]), [[0, 1]])
