"""A quadrature rule of about a given size for a domain of any size."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array, diags_array, eye_array

from kernop.geometry.domain import Domain
from kernop.geometry.grid import Grid
from kernop.geometry.lattice.atoms import Cover
from kernop.geometry.lattice.sampling import Sampler
from kernop.geometry.nodes import strata_of
from kernop.geometry.sparse import selection

RESOLVED = 40  # points along an axis


class Rule(NamedTuple):
    points: Float[np.ndarray, "node dim"]
    weights: Float[np.ndarray, " node"]
    spacing: Float[np.ndarray, " node"]
    values: list[csr_array]  # matrices from the domain's points to the nodes


def quadrature_rule(domain: Domain, nodes: int) -> Rule:
    """Local means if the domain has over twice as many points; interpolated points if it is coarse.

    On a coarse mesh's own points a kernel's integral would be that mesh's alone.
    """
    dim, size = domain.dim, len(domain)
    if size > 2 * nodes:
        strata = strata_of(domain, nodes)
        spacing = strata.measures ** (1 / dim)
        return Rule(strata.means @ domain.points, strata.measures, spacing, [strata.means])
    coarse = size < RESOLVED**dim and size * 2**dim <= 2 * nodes
    if (grid := domain.grid) is not None:
        values = []
        if coarse and min(grid.shape) > 1:
            shape = tuple(2 * n - (grid.layout == "nodes") for n in grid.shape)
            grid = Grid(shape, grid.lower, grid.upper, grid.layout)
            values = [Sampler(domain).cubic(grid.points())]
        weights = grid.weights()
        if dim == 1 and grid.layout == "nodes" and len(weights) > 6:
            for end in (weights, weights[::-1]):
                end[:3] *= 3 / 4, 7 / 6, 23 / 24  # Gregory's rule, of fourth order
        return Rule(
            grid.points(), weights, np.full(len(weights), grid.spacing.prod() ** (1 / dim)), values
        )
    if not coarse:
        # A point on a wall has half the weight of its neighbours, but their spacing.
        spacing = np.maximum(domain.weights ** (1 / dim), 0.7 * domain.spacing)
        return Rule(domain.points, domain.weights, spacing, [])
    step = (domain.measure / size) ** (1 / dim) * (1 if dim == 1 else 0.5)
    atoms = Cover(domain, (step,) * domain.points.shape[1]).atoms()
    live = np.flatnonzero(atoms.weights)
    (values,) = atoms.values or [selection(np.arange(size), size)]
    weights, values = atoms.weights[live], values[live]
    # Linear interpolation blurs by half as much as it and the way back do, which this undoes.
    back = values.T.tocsr() * weights
    blur = (back / np.maximum(abs(back).sum(axis=1), 1e-300)[:, None]).tocsr() @ values
    sharpening = eye_array(size) + (diags_array(blur.sum(axis=1)) - blur) / 2
    return Rule(atoms.points[live], weights, weights ** (1 / dim), [sharpening.tocsr(), values])
