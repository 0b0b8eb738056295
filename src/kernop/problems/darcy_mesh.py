"""Darcy flow through a log-normal medium, on a square with one to three elliptical holes.

−∇·(a∇u) = 1, with u = 0 on the square's sides and the holes' rims.
"""

import numpy as np
from jaxtyping import Float, Int

from kernop.errors import KernopError
from kernop.geometry import Domain, Field, Sample
from kernop.problems import cosines, elements, runs
from kernop.problems.elements import Function, Points
from kernop.problems.plates import Plate

__all__ = ["generate", "sample", "solve"]

# log a has covariance SCALE² (−Δ + SHIFT)⁻², in a number of modes that no resolution changes.
MODES, SHIFT, SCALE = 24, 25, 8
STEEPEST_GRADING = 30


def solve(
    plate: Plate,
    points: Points,
    cells: Int[np.ndarray, "cell 3"],
    coefficient: Function,
    forcing: Function | None = None,
) -> Float[np.ndarray, " point"]:
    """u at the points, by quadratic elements that follow the rims. The forcing defaults to 1."""
    basis = elements.curved_basis(points, cells, plate.onto_rims)
    x = elements.quadrature_points(basis)
    matrix = elements.stiffness.assemble(basis, a=coefficient(x))
    load = elements.load.assemble(basis, f=forcing(x) if forcing else 1.0)
    return elements.solve_dirichlet(matrix, load, basis.get_dofs().all(), np.zeros(1))[
        : len(points)
    ]


def sample(resolution: int = 45, *, seed: int = 0, index: int = 0, grading: float = 1.0) -> Sample:
    """The fields "a" and "u" on random triangles, with `resolution` points along a side.

    With a `grading`, edges far from the holes are that many times as long as those on their rims.
    The holes and the coefficient depend on (seed, index) alone.
    """
    runs.require_at_least(12, "resolution", resolution)
    if not 1 <= grading <= STEEPEST_GRADING:
        raise KernopError(f"The grading is {grading}. Give 1 to {STEEPEST_GRADING}.")
    rng = runs.random_stream(seed, index)
    plate, modes = Plate.random(rng), SCALE * cosines.random_modes(MODES, 2, SHIFT, rng)
    modes[0, 0] = 0

    def coefficient(points: Points) -> np.ndarray:
        return np.exp(cosines.at_points(modes, points))

    points, cells = plate.mesh(1 / (resolution - 1), grading, rng)
    fields = {"a": coefficient(points), "u": solve(plate, points, cells, coefficient)}
    return Sample(Domain(points, cells), {k: Field(v, "points") for k, v in fields.items()})


generate = runs.mesh_generator(sample)
