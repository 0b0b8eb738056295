"""The way in: a fixed local average from a domain's points to the nodes of a lattice."""

from dataclasses import dataclass

import numba
import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csc_array, sparray

from kernop.geometry.keys import Keys, find, members
from kernop.geometry.lattice.atoms import Atoms
from kernop.geometry.lattice.lattice import Lattice, Points
from kernop.geometry.lattice.loops import corner_weights
from kernop.geometry.lattice.planes import linear_fit


@dataclass(frozen=True, eq=False)
class Deposit:
    """What a domain leaves on the nodes that it touches.

    The matrices of the `average`, one after another, take values at the points to the nodes. It
    reproduces linear fields, and is the identity for points that lie on the nodes.
    """

    keys: Int[np.ndarray, " node"]
    mass: Float[np.ndarray, " node"]  # about 1 well inside the domain
    offsets: Points  # to the centroid of the domain near each node, in spacings
    blurs: Points  # see `Fit`
    average: list[sparray]


def deposit(atoms: Atoms, dim: int, lattice: Lattice, region: Keys | None = None) -> Deposit:
    """For a domain of dimension `dim`. Nodes outside the sorted `region` are left out."""
    corners, fractions = lattice.locate(atoms.points)
    inside = fractions.clip(0, 1)
    hats = corner_weights(inside)
    keys = members(corners[hats != 0]) if region is None else region
    # The window t³ / (t³ + (1 − t)³) lies between a hat and the box of a node's own cell.
    near, far = np.square(1 - inside) * (1 - inside), np.square(inside) * inside
    mass, touched = np.zeros(len(keys)), np.zeros(len(keys), bool)
    starts, nodes, windows, offsets = _pairs(
        find(keys, corners), hats, corner_weights(far / (near + far)), fractions,
        atoms.weights / lattice.step**dim, mass, touched,
    )  # fmt: skip
    if not touched.all():
        keys, mass = keys[touched], mass[touched]
        nodes = (touched.cumsum(dtype=np.int32) - 1).take(nodes)
    shares, centres, blurs = linear_fit(nodes, windows, offsets, len(keys), lattice.dim)
    average = csc_array((shares, nodes, starts), shape=(len(keys), len(corners)))
    return Deposit(keys, mass, centres, blurs, [*atoms.values, average])


@numba.njit(cache=True, nogil=True)
def _pairs(
    nodes: Int[np.ndarray, "atom corner"],
    hats: Float[np.ndarray, "atom corner"],
    windows: Float[np.ndarray, "atom corner"],
    fractions: Points,
    weights: Float[np.ndarray, " atom"],
    mass: Float[np.ndarray, " node"],
    touched: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where each atom's pairs start, and their nodes, weights and offsets. Fills the last two."""
    count, dim = fractions.shape
    starts, pairs = np.empty(count + 1, np.int32), 0
    starts[0] = 0
    for atom in range(count):
        for corner in range(nodes.shape[1]):
            pairs += (nodes[atom, corner] >= 0) & (hats[atom, corner] != 0)
        starts[atom + 1] = pairs
    targets, shares = np.empty(pairs, np.int32), np.empty(pairs)
    offsets = np.empty((pairs, 3), np.float32)
    for atom in range(count):
        pair, weight = np.uint64(starts[atom]), weights[atom]
        for corner in range(nodes.shape[1]):
            if nodes[atom, corner] < 0 or hats[atom, corner] == 0:
                continue
            node = np.uint64(nodes[atom, corner])
            mass[node], touched[node] = mass[node] + weight * hats[atom, corner], True
            # The small terms give a value to a node that only weightless or far points touch.
            targets[pair], shares[pair] = node, (windows[atom, corner] + 1e-12) * (weight + 1e-9)
            for axis in range(3):
                far = (corner << axis >> (dim - 1)) & 1
                offsets[pair, axis] = fractions[atom, axis] - far if axis < dim else 0
            pair += np.uint64(1)
    return starts, targets, shares, offsets
