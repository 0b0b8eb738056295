"""The way in: a fixed local average from a domain's points to the nodes of a lattice."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csc_array, csr_array, sparray, vstack

from kernop.geometry.lattice.atoms import Atoms
from kernop.geometry.lattice.lattice import Keys, Lattice, Points, cell_corners, corner_weights
from kernop.geometry.lattice.level import corner_keys, find, selection, sparse_rows
from kernop.geometry.lattice.sampling import linear_fit

# The window t^p / (t^p + (1 − t)^p) is a hat for p = 1 and tends to the box of a node's own cell.
STEEPNESS = 3


@dataclass(frozen=True, eq=False)
class Deposit:
    """What a domain leaves on the nodes that it touches.

    The average reproduces linear fields, and is the identity for points that lie on the nodes.
    """

    keys: Int[np.ndarray, " node"]
    mass: Float[np.ndarray, " node"]  # about 1 well inside the domain
    offsets: Points  # to the centroid of the domain near each node, in spacings
    blurs: Points  # see `Fit`
    atoms: Atoms
    from_atoms: csc_array

    @property
    def average(self) -> list[sparray]:
        """The matrices that, one after another, take values at the points to the nodes."""
        own, sampler = self.atoms.own, self.atoms.sampler
        if len(self.atoms.points) == len(own) == sampler.shape[1]:
            return [self.from_atoms]
        return [vstack([selection(own, sampler.shape[1]), sampler], format="csr"), self.from_atoms]


def deposit(atoms: Atoms, dim: int, lattice: Lattice, region: Keys | None = None) -> Deposit:
    """For a domain of dimension `dim`. Nodes outside the sorted `region` are left out."""
    corners, cells, fractions = corner_keys(lattice, atoms.points)
    inside = fractions.clip(0, 1)
    hats = corner_weights(inside)
    keys = np.unique(corners if region is None else corners[find(region, corners) >= 0])
    nodes = find(keys, corners).astype(np.int32).take(cells, axis=0)
    hats = sparse_rows(
        hats * (nodes >= 0), np.broadcast_to(np.arange(nodes.shape[1]), nodes.shape), nodes.shape[1]
    )
    atom, corner = np.repeat(np.arange(len(nodes)), np.diff(hats.indptr)), hats.indices
    pair = atom * nodes.shape[1] + corner
    node = nodes.take(pair)
    touched = np.bincount(node, minlength=len(keys)) > 0
    keys, node = keys[touched], (touched.cumsum(dtype=np.int32) - 1)[node]

    weights = (atoms.weights / lattice.step**dim)[atom]
    near, far = (1 - inside) ** STEEPNESS, inside**STEEPNESS
    # The small terms give a value to a node that only weightless or far points touch.
    windows = (corner_weights(far / (near + far)).take(pair) + 1e-12) * (weights + 1e-9)
    offsets = fractions[atom] - cell_corners(lattice.dim).astype(np.float32).take(corner, axis=0)
    shares, centres, blurs = linear_fit(node, windows, offsets, len(keys))
    average = csr_array((shares, node, hats.indptr), shape=(len(nodes), len(keys))).T
    mass = np.bincount(node, weights * hats.data, len(keys))
    return Deposit(keys, mass, centres, blurs, atoms, average)
