import numpy as np
import pytest
import pyvista
from scipy.spatial import Delaunay

from kernop import read
from kernop.geometry import Domain, Field, Grid, Sample
from kernop.plot import comparison_figure, sample_figure, slices
from kernop.plot.panels import Panel
from kernop.plot.windows import close_up
from kernop.problems import airfoil, darcy_mesh

CORNERS = Grid((2, 2, 2), (0, 0, 0), (1, 2, 3)).points()


def areas(faces):
    return (
        np.linalg.norm(np.cross(*(faces[:, 1:, :3] - faces[:, :1, :3]).swapaxes(0, 1)), axis=1) / 2
    )


def test_slices_of_tetrahedra_cover_the_middle_planes_and_keep_a_linear_field():
    points = np.r_[CORNERS, np.random.default_rng(0).random((30, 3)) * [1, 2, 3]]
    box = Domain(points, Delaunay(points).simplices)
    tetrahedra = Panel("", box, points @ [2, -1, 5]).simplices()
    faces = slices.refined(slices.of_tetrahedra(tetrahedra, box.bounds), box.bounds)
    assert areas(faces).sum() == pytest.approx(2 + 3 + 6)
    assert np.isclose(faces[..., :3], [0.5, 1, 1.5]).all(axis=1).any(axis=1).all()
    assert np.ptp(faces[..., :3], axis=1).max() < 0.2
    np.testing.assert_allclose(faces[..., 3], faces[..., :3] @ [2, -1, 5], atol=1e-12)


def test_planes_between_two_bodies_move_into_one():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    apart = Domain(np.r_[corners, corners + 5], [[0, 1, 2, 3], [4, 5, 6, 7]])
    faces = slices.of_tetrahedra(Panel("", apart, np.ones(8)).simplices(), apart.bounds)
    assert areas(faces).sum() == pytest.approx(3 * 0.75**2 / 2)


def test_only_a_far_field_is_drawn_in_close_up():
    flow = airfoil.sample(32)
    axes = sample_figure(flow, ["pressure"]).axes[0]
    left, right = axes.get_xlim()
    assert -1 < left < 0 and 1 < right < 2
    assert np.ptp(axes.child_axes[0].get_xlim()) > 15
    assert close_up(darcy_mesh.sample(20, grading=8).domain) is None
    assert close_up(Domain(np.random.default_rng(0).random((500, 2)) * [100, 1])) is None


def test_a_prediction_on_cells_is_compared_cell_by_cell():
    square = Domain(CORNERS[::2, :2], [[0, 1, 2], [1, 2, 3]])
    sample = Sample(square, {"p": Field(np.array([1.0, 2.0]), "cells")})
    error = comparison_figure(sample, {"p": np.array([2.0, 5.0])}).axes[4]
    assert error.get_title() == "p: error"
    assert error.collections[0].get_array().tolist() == [1, 1, 1, 3, 3, 3]


def test_each_hexahedron_is_sliced_in_its_own_value(tmp_path):
    mesh = pyvista.ImageData(dimensions=(4, 2, 2)).cast_to_structured_grid()
    mesh.cell_data["p"] = [10.0, 20.0, 30.0]
    mesh.cast_to_unstructured_grid().save(tmp_path / "bar.vtu")
    (bar,) = read(tmp_path / "bar.vtu")
    tetrahedra = Panel("p", bar.domain, bar["p"], on_cells=True).simplices()
    faces = slices.of_tetrahedra(tetrahedra, bar.domain.bounds)
    np.testing.assert_allclose(faces[:, 0, 3], 10 * np.ceil(faces[..., 0].mean(axis=1)))
    assert areas(faces).sum() == pytest.approx(1 + 3 + 3)


def test_a_mesh_one_cell_thick_is_drawn_as_its_middle_plane():
    points = Grid((3, 2, 4), (0, 0, 0), (2, 0.1, 3)).points()
    slab = Sample(Domain(points, Delaunay(points).simplices), {"u": points.sum(axis=1)})
    axes = sample_figure(slab).axes[0]
    assert (axes.name, axes.get_xlim(), axes.get_ylim()) == ("rectilinear", (0, 2), (0, 3))
    assert axes.collections[0].get_clim() == pytest.approx((0.05, 5.05))


def test_cells_across_a_periodic_seam_stay_short():
    ring = Domain(
        np.c_[np.arange(4) / 4, np.zeros(4)], [[0, 1], [1, 2], [2, 3], [3, 0]], period=[1, 0]
    )
    assert np.ptp(Panel("", ring, np.zeros(4)).simplices()[..., 0], axis=1).tolist() == [0.25] * 4
