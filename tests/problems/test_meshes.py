import numpy as np
import pytest
from scipy.interpolate import CloughTocher2DInterpolator

from kernop.problems import airfoil, darcy_mesh, heat3d
from kernop.problems.plates import Hole, Plate


def order(sizes, errors):
    return -np.polyfit(np.log(sizes), np.log(errors), 1)[0]


def signed_measures(domain):
    corners = domain.points[domain.cells]
    return np.linalg.det(corners[:, 1:] - corners[:, :1])


def test_darcy_mesh_is_third_order_on_a_curved_domain():
    hole = Hole(np.array([0.4, 0.55]), np.array([[0.16, 0.08], [-0.05, 0.1]]))
    plate, steps = Plate((hole,)), 1e-4 * np.eye(2)

    def a(x):
        return np.exp(x[..., 0] - 2 * x[..., 1])

    def u(x):
        return np.sin(np.pi * x).prod(axis=-1) * (hole.level(x) ** 2 - 1)

    def f(x):
        return sum(a(x + d / 2) * (u(x) - u(x + d)) for d in [*steps, *-steps]) / 1e-8

    sizes, errors = [10, 20, 40], []
    for size in sizes:
        points, cells = plate.mesh(1 / size, 1, np.random.default_rng(0))
        error = darcy_mesh.solve(plate, points, cells, a, f) - u(points)
        errors.append(np.linalg.norm(error) / np.linalg.norm(u(points)))
    assert order(sizes, errors) == pytest.approx(3, abs=0.4)
    assert errors[-1] < 1e-4


@pytest.mark.parametrize("resolution, grading", [(12, 1), (12, 30), (30, 1), (30, 8)])
def test_plates_are_covered_by_sound_triangles_up_to_their_rims(resolution, grading):
    for index in range(6):
        rng = np.random.default_rng(index)
        plate = Plate.random(rng)
        points, cells = plate.mesh(1 / (resolution - 1), grading, rng)
        sides = np.sort(cells[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
        edges, uses = np.unique(sides, axis=0, return_counts=True)
        walls = (np.abs(plate.clearance(points)) < 1e-12) | (points % 1 == 0).any(axis=1)
        np.testing.assert_array_equal(np.unique(edges[uses == 1]), np.flatnonzero(walls))
        assert len(points) - len(edges) + len(cells) == 1 - len(plate.holes)
        assert np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]).min() > 1e-6


def test_darcy_mesh_labels_hardly_depend_on_the_mesh():
    plain, graded = darcy_mesh.sample(index=1), darcy_mesh.sample(60, index=1, grading=4)
    assert 1500 < len(plain.domain) < 2500 and plain["a"].max() > 4 * plain["a"].min()
    assert graded.domain.spacing.max() > 3.5 * graded.domain.spacing.min()
    for name in "au":
        moved = CloughTocher2DInterpolator(graded.domain.points, graded[name], fill_value=0)
        error = moved(plain.domain.points) - plain[name]
        assert np.linalg.norm(error) < 0.01 * np.linalg.norm(plain[name])


def joukowski_error(around, centre=-0.1 + 0.06j, degrees=5):
    profile, angle, radius = airfoil.Profile(centre), np.radians(degrees), abs(1 - centre)
    _, velocity = airfoil.solve(profile, degrees, around)
    zeta = profile.place(np.arange(around)[:, None] / around, np.linspace(0, 1, velocity.shape[1]))
    zeta[0, 0] += 1e-7
    arm, vortex = zeta - centre, 2j * radius * np.sin(angle - np.angle(1 - centre))
    flow = np.exp(-1j * angle) - np.exp(1j * angle) * radius**2 / arm**2 + vortex / arm
    return np.abs(velocity - np.conj(flow / (1 - zeta**-2))).max()


def test_airfoil_converges_to_the_joukowski_flow_at_fourth_order():
    sizes = [24, 48, 96]
    errors = [joukowski_error(size) for size in sizes]
    assert order(sizes, errors) == pytest.approx(4, abs=0.3)
    assert errors[-1] < 1e-5


def test_random_airfoils_have_lift_by_their_circulation_and_no_drag():
    for sample in airfoil.generate(3, 64, seed=1):
        assert signed_measures(sample.domain).min() > 0
        wall = sample["wall"] == 1
        z, velocity = sample.domain.points[wall] @ [1, 1j], sample["velocity"][wall] @ [1, 1j]
        dz = np.fft.ifft(np.fft.fft(z) * 2j * np.pi * np.fft.fftfreq(64))
        force = 1j * (sample["pressure"][wall] @ dz) * np.exp(-1j * np.radians(sample["angle"]))
        along = velocity.conj() * dz
        assert force == pytest.approx(-2j * along.real.sum(), abs=1e-3)
        assert np.abs(along.imag).max() < 1e-5


def test_heat3d_converges_to_a_point_source_at_third_order():
    centre, radius, biot = np.array([0.45, 0.5, 0.58]), 0.2, 3.0

    def inflow(x, normals):
        r = np.linalg.norm(x - centre, axis=-1)
        return radius / r * (biot - np.vecdot(x - centre, normals) / r**2)

    sizes, errors = [3, 4, 5], []
    for size in sizes:
        domain, temperature = heat3d.solve(centre, radius, biot, size + 1, inflow)
        exact = radius / np.linalg.norm(domain.points - centre, axis=1)
        errors.append(np.linalg.norm(temperature - exact) / np.linalg.norm(exact))
    assert 3 < order(sizes, errors) < 3.6
    assert errors[-1] < 1e-3
    assert signed_measures(domain).min() > 0
    assert domain.measure == pytest.approx(1 - 4 / 3 * np.pi * radius**3, rel=3e-3)
