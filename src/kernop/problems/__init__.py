"""Reference solvers that generate data. Each module has `generate(samples, resolution, seed=)`."""

from kernop.problems import darcy, poisson1d, poisson2d

__all__ = ["darcy", "poisson1d", "poisson2d"]
