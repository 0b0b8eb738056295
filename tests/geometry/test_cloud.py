import numpy as np
import pytest
from scipy.spatial import KDTree

from kernop.geometry import Domain, Grid, tangent_projectors

TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])


def sphere(rng, count, axes):
    points = rng.normal(size=(count, axes))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_points_on_a_line_get_the_trapezoid_rule():
    assert Domain([4, 0, 1]).weights.tolist() == [1.5, 0.5, 2]
    assert Domain([4, 0, 1], period=6).weights.tolist() == [2.5, 1.5, 2]
    assert Domain([0, 1, 1, 2], period=2).weights.tolist() == [0.5] * 4


@pytest.mark.parametrize("dim", [2, 3])
def test_a_shuffled_uneven_product_gets_the_trapezoid_rule(rng, dim):
    axes = [np.sort(rng.random(4 + i)) for i in range(dim)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, dim)
    values, order = rng.random(len(points)), rng.permutation(len(points))
    expected = values.reshape([len(axis) for axis in axes])
    for axis in reversed(axes):
        expected = np.trapezoid(expected, axis)
    assert Domain(points[order]).weights @ values[order] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("grading", [1.001, 1000])
@pytest.mark.parametrize(("dim", "tolerance"), [(2, 0.005), (3, 0.025)])
def test_uniform_and_graded_points_converge_to_the_same_integral(rng, grading, dim, tolerance):
    errors = []
    for count in 500, 16000:
        points = rng.random((count, dim))
        points[:, 0] = (grading ** points[:, 0] - 1) / (grading - 1)
        errors.append(abs(2 * Domain(points).weights @ points[:, 0] - 1))
    assert errors[1] < min(tolerance, errors[0] / 2)


def test_holes_carry_no_weight(rng, ring_mesh):
    points = 2 * rng.random((5000, 2)) - 1
    points = points[np.linalg.norm(points, axis=1) > 0.5]
    assert Domain(points).measure == pytest.approx(4 - np.pi / 4, rel=0.01)
    points, _ = ring_mesh(0.3, 1, 20, np.linspace(0, 2 * np.pi, 101))
    assert Domain(points).measure == pytest.approx(0.91 * np.pi, rel=0.005)


def test_the_vertices_of_graded_and_stretched_meshes(ring_mesh, box_mesh):
    points, _ = ring_mesh(0.001, 1, 70, np.linspace(0, 2 * np.pi, 65))
    assert Domain(points).measure == pytest.approx(np.pi, rel=0.005)
    points, _ = box_mesh(50, 2)
    points[:, 1] = (1000 ** points[:, 1] - 1) / 999
    layer = points[:, 1] < 0.01
    exact, turned = Domain(points).weights, Domain(points @ TURN).weights
    assert turned.sum() == pytest.approx(1, rel=0.02)
    assert turned[layer].sum() == pytest.approx(exact[layer].sum(), rel=0.1)


@pytest.mark.parametrize(("axes", "measure"), [(2, 2 * np.pi), (3, 4 * np.pi)])
def test_circles_and_spheres(rng, axes, measure):
    points = sphere(rng, 1500, axes)
    domain = Domain(points)
    assert (domain.dim, domain.measure) == (axes - 1, pytest.approx(measure, rel=0.005))
    exact = np.eye(axes) - points[:, :, None] * points[:, None]
    assert np.abs(tangent_projectors(domain) - exact).max() < 0.08


def test_a_constant_coordinate_is_kept_but_is_no_dimension(rng):
    points = rng.random((300, 2))
    domain = Domain(np.insert(points, 1, 7, axis=1))
    assert (domain.dim, domain.points.shape) == (2, (300, 3))
    np.testing.assert_allclose(domain.weights, Domain(points).weights)
    assert np.allclose(tangent_projectors(domain), np.diag([1, 0, 1]))


def test_periodic_points_have_no_boundary(rng):
    points = rng.random((2000, 2))
    weights = Domain(points, period=1).weights
    assert weights.sum() == pytest.approx(1, rel=0.003)
    np.testing.assert_allclose(Domain((points + 0.3) % 1, period=1).weights, weights, rtol=1e-4)


def test_coincident_points_share_one_weight(rng):
    points = rng.random((200, 2))
    alone, doubled = Domain(points), Domain(np.concatenate([points, points[:50]]))
    np.testing.assert_allclose(np.bincount(np.arange(250) % 200, doubled.weights), alone.weights)
    np.testing.assert_allclose(doubled.spacing[200:], alone.spacing[:50])


@pytest.mark.parametrize("shape", ["random", "lattice", "lattice in space", "sphere"])
@pytest.mark.parametrize(("shift", "scale"), [(1e5, 1), (0, 1000), (0, 1e-6)])
def test_order_shift_and_units_change_nothing(rng, box_mesh, shape, shift, scale):
    points = {
        "random": rng.random((500, 2)),
        "lattice": box_mesh(21, 2)[0][:-70],
        "lattice in space": box_mesh(8, 3)[0][:-70],
        "sphere": sphere(rng, 300, 3),
    }[shape]
    order = rng.permutation(len(points))
    first, moved = Domain(points), Domain(points[order] * scale + shift)
    np.testing.assert_allclose(moved.weights, first.weights[order] * scale**first.dim, rtol=1e-4)
    np.testing.assert_allclose(moved.spacing, first.spacing[order] * scale, rtol=1e-4)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_balls_of_the_spacing_leave_no_holes(rng, dim):
    points = rng.random((1000, dim)) ** 2
    domain = Domain(points, weights=np.arange(1000) % 2)
    probes = Grid((12,) * dim, (0.01,) * dim, (0.95,) * dim).points()
    distances, nearest = KDTree(points).query(probes)
    assert (distances <= domain.spacing[nearest]).all()
    assert np.median(domain.spacing) < 2 * 1000 ** (-1 / dim)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_a_few_probes_get_positive_weights_and_spacings(rng, axes):
    for count in range(1, 20):
        domain = Domain(rng.random((count, axes)))
        for values in domain.weights, domain.spacing:
            assert ((values > 0) & (values < 5)).all()


def test_the_creases_of_a_cube_do_not_depend_on_order(rng, box_mesh):
    points = box_mesh(15, 3)[0]
    points = points[np.isin(points, [0, 1]).any(axis=1)]
    order = rng.permutation(len(points))
    weights = Domain(points).weights
    assert weights.sum() == pytest.approx(6, rel=0.03)
    np.testing.assert_allclose(Domain(points[order] + 1e5).weights, weights[order], rtol=0.01)
