"""Reference solvers that generate data. Each module has `generate(samples, resolution, seed=)`."""

from kernop.problems import airfoil, burgers, darcy, darcy_mesh, heat3d, poisson1d, poisson2d

__all__ = ["airfoil", "burgers", "darcy", "darcy_mesh", "heat3d", "poisson1d", "poisson2d"]
