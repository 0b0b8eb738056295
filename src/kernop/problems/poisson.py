"""−Δu = f on the unit interval or square, with u = 0 on the boundary and a random f."""

import math

import numpy as np
from jaxtyping import Float
from scipy import fft

from kernop.problems import cosines, runs

Nodal = Float[np.ndarray, "*node"]

SHIFT = 49
# Far from the boundary these give f a variance of 1.
SCALES = {1: 2 * SHIFT**0.75, 2: math.sqrt(4 * math.pi * SHIFT)}


def solve(forcing: Nodal) -> Nodal:
    """The fourth-order compact scheme on the nodes of `forcing`, inverted by the sine transform.

    With δ the second difference: −(δx + δy + δx δy / 6) u = h² (1 + δx / 12 + δy / 12) f.
    """
    n, dim = len(forcing), forcing.ndim
    inner = (slice(1, -1),) * dim
    load = forcing[inner].astype(np.float64)
    for axis in range(dim):
        load += np.diff(forcing, 2, axis)[*inner[:axis], :, *inner[axis + 1 :]] / 12
    d = 4 * np.sin(np.pi * np.arange(1, n - 1) / (2 * n - 2)) ** 2
    eigenvalues = d if dim == 1 else np.add.outer(d, d) - np.outer(d, d) / 6
    u = np.zeros(forcing.shape)
    u[inner] = fft.idstn(fft.dstn(load, type=1) / eigenvalues, type=1) / (n - 1) ** 2
    return u


def random_forcing(
    dim: int, resolution: int, seed: int, stride: int, intervals: int
) -> runs.Recipe:
    """f in as many cosines as the grid holds, and u for that continuous f.

    u is solved on a refined grid, of at least `intervals` along each axis.
    """
    shape = runs.node_shape(resolution, stride, dim)
    refinement = max(2, math.ceil(intervals / (resolution - 1)))
    kept = (slice(None, None, stride * refinement),) * dim

    def pair(index: int) -> runs.Arrays:
        modes = cosines.random_modes(resolution, dim, SHIFT, runs.random_stream(seed, index))
        f = cosines.on_nodes(SCALES[dim] * modes, (resolution - 1) * refinement + 1)
        return {"f": f[kept], "u": solve(f)[kept]}

    return runs.Recipe(dict.fromkeys("fu", shape), pair)
