import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernop.errors import KernopError
from kernop.geometry import displacements, radius_search, search


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 2**32),
    counts=st.tuples(st.integers(0, 150), st.integers(0, 150)),
    period=st.lists(st.sampled_from([0, 0, 0.3, 1, 5]), min_size=1, max_size=3),
    radius=st.sampled_from([0, 0.01, 0.125, 0.25, 0.6, 4, np.inf]),
    lattice=st.booleans(),
)
def test_search_equals_brute_force(seed, counts, period, radius, lattice):
    rng = np.random.default_rng(seed)
    sources, targets = (2 * rng.random((count, len(period))) ** 3 - 1 for count in counts)
    if lattice:
        sources, targets = np.round(8 * sources) / 8, np.round(8 * targets) / 8
    gaps = np.abs(targets[:, None] - sources)
    for axis in np.flatnonzero(period):
        gaps[..., axis] = np.minimum(
            gaps[..., axis] % period[axis], -gaps[..., axis] % period[axis]
        )
    near = np.linalg.norm(gaps, axis=2) <= radius + 1e-12
    found = radius_search(sources, targets, radius, period=period)
    assert found.offsets.tolist() == [0, *near.sum(axis=1).cumsum()]
    assert found.sources.tolist() == np.nonzero(near)[1].tolist()
    assert (found.offsets.dtype, found.sources.dtype) == (np.int64, np.int32)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0, 10), (0, 1e-3), (1e5, 1), (1e5, 0.01)])
def test_a_lattice_at_the_radius_has_one_graph_in_any_units(box_mesh, shift, scale):
    points = box_mesh(31, 2)[0] * scale + shift
    assert len(radius_search(points, points, scale / 30).sources) == 31**2 + 4 * 30 * 31


def test_neighbours_across_a_seam():
    a, b = np.array([[0.01]]), np.array([[0.99]])
    assert radius_search(a, b, 0.02, period=1).sources.tolist() == [0]
    assert displacements(a, b, 1.0) == pytest.approx(0.02)
    assert displacements([0.01, 0.01], [0.99, 0.99], np.array([1, 0])) == pytest.approx(
        [0.02, -0.98]
    )


def test_offsets_are_exact_past_the_integers_of_float32(rng):
    found = radius_search(rng.random((4099, 2)), rng.random((4099, 2)), 2)
    assert found.offsets.tolist() == [4099 * row for row in range(4100)]
    assert found.sources[-4099:].tolist() == list(range(4099))


@pytest.mark.parametrize("limit", [1000, 200_000])
def test_a_graph_too_large_for_memory_is_refused(rng, monkeypatch, limit):
    monkeypatch.setattr(search, "edge_limit", lambda: limit)
    points = rng.random((500, 2))
    with pytest.raises(KernopError, match=r"2.5e\+05 edges.*smaller radius"):
        radius_search(points, points, 2)
