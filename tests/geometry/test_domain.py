import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid, tangent_projectors


@pytest.mark.parametrize(
    ("layout", "axis", "weights"),
    [
        ("nodes", [1, 2.5, 4], [0.75, 1.5, 0.75]),
        ("cells", [1.5, 2.5, 3.5], [1, 1, 1]),
        ("open", [1, 2, 3], [1, 1, 1]),
    ],
)
def test_grid_layouts(layout, axis, weights):
    domain = Domain.from_grid(Grid((3,), (1,), (4,), layout))
    assert domain.points[:, 0].tolist() == axis
    assert domain.weights.tolist() == weights
    assert domain.bounds.tolist() == [[1], [4]]
    assert domain.spacing == pytest.approx(axis[1] - axis[0])


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_mesh_quadrature_is_second_order_on_graded_meshes(box_mesh, dim):
    errors = []
    for n in 9, 17:
        points, cells = box_mesh(n, dim)
        domain = Domain(points**3, cells)
        assert domain.measure == pytest.approx(1)
        errors.append(domain.weights @ np.exp(domain.points[:, 0]) - (np.e - 1))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.1)


def test_embedded_cells_have_their_own_measure_and_tangents(box_mesh):
    flat, cells = box_mesh(4, 2)
    surface = Domain(np.column_stack([flat, flat[:, 0]]), cells)
    assert (surface.dim, surface.measure) == (2, pytest.approx(2**0.5))
    normal = np.array([1, 0, -1]) / 2**0.5
    assert np.allclose(tangent_projectors(surface), np.eye(3) - np.outer(normal, normal))
    curve = Domain([[0, 0], [3, 4]], [[0, 1]])
    assert curve.weights.tolist() == [2.5, 2.5]
    assert np.allclose(tangent_projectors(curve), np.outer([0.6, 0.8], [0.6, 0.8]))


def test_a_point_in_no_cell_has_no_weight_and_its_neighbours_values():
    domain = Domain([0, 1, 4, 9], [[0, 1], [2, 1]])
    assert domain.weights.tolist() == [0.5, 2, 1.5, 0]
    assert domain.cells_to_points(np.array([4.0, 8.0])).tolist() == [4, 7, 8, 8]
    assert domain.spacing.tolist() == [1, 2.5, 3, 3]
    centres = domain.cell_centres()
    assert (centres.points[:, 0].tolist(), centres.weights.tolist()) == ([0.5, 2.5], [1, 3])


def test_cells_may_wrap_round_a_period():
    domain = Domain(np.arange(4) / 4, [[0, 1], [1, 2], [2, 3], [3, 0]], period=1)
    assert domain.weights.tolist() == [0.25] * 4


def test_keys_tell_discretisations_apart(box_mesh):
    points, cells = box_mesh(3, 2)
    domains = [
        Domain(points),
        Domain(points + 1e-9),
        Domain(points, cells),
        Domain(points, weights=np.ones(9)),
        Domain(points, period=1),
        Domain.from_grid(Grid((3, 3), (0, 0), (1, 1))),
    ]
    assert len({domain.key for domain in domains}) == len(domains)
    assert Domain(points.astype(">f4"), cells.astype("i4")).key == domains[2].key


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": [[0, 0], [np.nan, 1]]}, "not finite .the first at point 1"),
        ({"points": np.ones((2, 5))}, "1 to 3 coordinates"),
        ({"points": [0, 1], "cells": [[1, 2]]}, "Number the points from 0"),
        ({"points": np.eye(4, 2), "cells": [[0, 1, 2, 3]]}, "at most 3 corners"),
        ({"points": [0, 1], "weights": [1, -1]}, "from -1 to 1"),
        ({"points": [0, 1], "period": [1, 1]}, "does not fit"),
        ({"points": [0, 1], "dim": 2}, "cannot have dimension 2"),
    ],
)
def test_bad_domains_are_refused(arguments, message):
    with pytest.raises(KernopError, match=message):
        Domain(**arguments)
