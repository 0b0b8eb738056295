import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.problems import darcy


def manufactured_error(size):
    x, y = np.meshgrid(*2 * [np.linspace(0, 1, size)], indexing="ij")
    a = 1 + x + 3 * y**2
    u = np.sin(np.pi * x) * np.sin(2 * np.pi * y)
    ux = np.pi * np.cos(np.pi * x) * np.sin(2 * np.pi * y)
    uy = 2 * np.pi * np.sin(np.pi * x) * np.cos(2 * np.pi * y)
    return np.abs(darcy.solve(a, 5 * np.pi**2 * a * u - ux - 6 * y * uy) - u).max()


def test_solver_is_second_order():
    sizes = np.array([17, 33, 65])
    errors = [manufactured_error(size) for size in sizes]
    assert np.polyfit(np.log(sizes - 1), np.log(errors), 1)[0] == pytest.approx(-2, abs=0.05)
    assert errors[-1] < 1e-3


@pytest.mark.parametrize("size", [3, 4, 30])
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_solver_inverts_the_five_point_operator_across_jumps(size, scale):
    a = darcy.coefficient(size, seed=3)
    u = darcy.solve(a, scale) / scale
    across = np.diff((a[1:] + a[:-1]) / 2 * np.diff(u, axis=0), axis=0)[:, 1:-1]
    along = np.diff((a[:, 1:] + a[:, :-1]) / 2 * np.diff(u, axis=1), axis=1)[1:-1]
    np.testing.assert_allclose(-(across + along) * (size - 1) ** 2, 1, atol=1e-6)
    assert not u[[0, -1]].any() and not u[:, [0, -1]].any()


def test_field_has_the_variance_of_its_covariance():
    corner = [darcy.gaussian_field(9, sample=i)[0, 0] for i in range(2000)]
    k = np.arange(9)
    squares = np.where(k == 0, 1, 2)
    terms = np.outer(squares, squares) / (np.pi**2 * np.add.outer(k**2, k**2) + 9) ** 2
    assert np.var(corner) == pytest.approx(terms.sum() - terms[0, 0], rel=0.1)


def test_a_sample_is_the_same_field_at_every_resolution():
    coarse, fine = (darcy.gaussian_field(n, seed=1, sample=4) for n in (61, 241))
    assert np.linalg.norm(coarse - fine[::4, ::4]) < 0.03 * np.linalg.norm(coarse)


def test_workers_count_and_stride_do_not_change_a_sample():
    whole = darcy.generate(5, 17, seed=2, workers=1)
    part = darcy.generate(3, 17, seed=2, stride=4, workers=3)
    for name in "au":
        np.testing.assert_array_equal(part[name], whole[name][:3, ::4, ::4])
    assert (darcy.generate(1, 17, seed=3)["a"][0] != whole["a"]).any(axis=(1, 2)).all()


def test_statistics_are_those_of_the_published_data():
    pairs = darcy.generate(100, 41)
    assert set(np.unique(pairs["a"])) == {3, 12}
    assert pairs["u"].mean() == pytest.approx(5.75e-3, rel=0.12)
    assert pairs["u"].std() == pytest.approx(3.88e-3, rel=0.12)


@pytest.mark.parametrize("bad", [{"samples": 0}, {"resolution": 2}, {"seed": -1}, {"stride": 3}])
def test_bad_sizes_are_refused(bad):
    with pytest.raises(KernopError, match=next(iter(bad))):
        darcy.generate(**{"samples": 1, "resolution": 9} | bad)
