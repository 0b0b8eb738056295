"""How far behind the wall a point's mirror image lies."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

from kernop.geometry.boundary import boundary_of
from kernop.geometry.domain import Domain
from kernop.geometry.grid import Grid
from kernop.geometry.periodic import image_shifts
from kernop.geometry.simplices import simplex_measures

MOST_POINTS = 2000


def mirror_depths(
    domain: Domain,
) -> tuple[Float[np.ndarray, "point dim"], Float[np.ndarray, " point"]]:
    """Points in and on a domain that fills a plane or a space, and D = c / ∮ |z − x|⁻ᵈ dz there.

    Near the wall D is the distance to it. For a half-space and for a ball, |x − y|² + 4 D(x) D(y)
    is exactly the squared distance in the image term of the Laplacian's Green's function.
    """
    dim = domain.dim
    if (grid := domain.grid) is not None:
        shape = (41 if dim == 2 else 13,) * dim
        domain = Domain.from_grid(Grid(shape, grid.lower, grid.upper), domain.period)
    corners = boundary_of(domain).corners[..., :dim] + domain.bounds[0]
    centres, measures = corners.mean(axis=1), simplex_measures(corners)
    points = np.random.default_rng(0).permutation(domain.points)[:MOST_POINTS]
    sums, clear = np.zeros(len(points)), np.ones(len(points), bool)
    for shift in image_shifts(domain.period):
        for start in range(0, len(centres), 1000):
            part = slice(start, start + 1000)
            distances = cdist(points + shift, centres[part]).clip(1e-30)
            sums += distances**-dim @ measures[part]
            clear &= (distances > 0.8 * measures[part] ** (1 / (dim - 1))).all(axis=1)
    depths = np.pi * (dim - 1) / sums.clip(1e-30)
    wall = centres[:: 1 + len(centres) // MOST_POINTS]
    return np.r_[points[clear], wall], np.r_[depths[clear], np.zeros(len(wall))]
