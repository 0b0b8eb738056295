"""Reference solvers that generate data. Each module has `generate(samples, resolution, seed=)`."""

from kernop.problems import darcy

__all__ = ["darcy"]
