import numpy as np
import pytest

from kernop.problems import cosines, poisson, poisson1d, poisson2d


def manufactured_error(size, dim):
    x = np.linspace(0, 1, size)
    g = np.exp(x) * np.sin(2 * np.pi * x)
    curvature = (1 - 4 * np.pi**2) * g + 4 * np.pi * np.exp(x) * np.cos(2 * np.pi * x)
    if dim == 1:
        return np.abs(poisson1d.solve(-curvature) - g).max()
    h, f = x * (1 - x**2), 6 * np.outer(g, x) - np.outer(curvature, x * (1 - x**2))
    return np.abs(poisson2d.solve(f) - np.outer(g, h)).max()


@pytest.mark.parametrize("dim", [1, 2])
def test_solver_is_fourth_order(dim):
    sizes = np.array([17, 33, 65])
    errors = [manufactured_error(size, dim) for size in sizes]
    assert np.polyfit(np.log(sizes - 1), np.log(errors), 1)[0] == pytest.approx(-4, abs=0.1)
    assert errors[-1] < 2e-6


def series_solution(modes, x):
    """Expand each cosine in the sines that are the eigenfunctions of the Dirichlet Laplacian."""
    m, k = np.arange(1, 1500)[:, None], np.arange(len(modes))
    overlap = np.where((m + k) % 2, 4 * m / np.pi / np.where(m == k, 1, m**2 - k**2), 0)
    overlap *= np.where(k, np.sqrt(2), 1)
    sines, eigenvalues = np.sin(np.pi * m * x).T, (np.pi * m) ** 2
    if modes.ndim == 1:
        return sines @ (overlap @ modes / eigenvalues[:, 0])
    return sines @ (overlap @ modes @ overlap.T / (eigenvalues + eigenvalues.T)) @ sines.T


@pytest.mark.parametrize("problem, dim", [(poisson1d, 1), (poisson2d, 2)])
def test_labels_are_the_exact_solution_for_the_continuous_forcing(problem, dim):
    modes = poisson.SCALES[dim] * cosines.random_modes(17, dim, 49, np.random.default_rng([3, 1]))
    pairs = problem.generate(2, 17, seed=3)
    exact = series_solution(modes, np.linspace(0, 1, 17))
    np.testing.assert_allclose(pairs["f"][1], cosines.on_nodes(modes, 17), atol=1e-6)
    assert np.linalg.norm(pairs["u"][1] - exact) < 1e-6 * np.linalg.norm(exact)


@pytest.mark.parametrize("problem", [poisson1d, poisson2d])
def test_forcing_is_of_order_one_and_the_same_on_a_finer_grid(problem):
    coarse, fine = problem.generate(20, 65)["f"], problem.generate(20, 129, stride=2)["f"]
    assert coarse.std() == pytest.approx(1.2, abs=0.3)
    assert np.linalg.norm(coarse - fine) < 0.05 * np.linalg.norm(fine)
