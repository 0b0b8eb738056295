"""The nodes of a lattice that exist, their neighbours, and interpolation from them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csc_array, csr_array
from scipy.spatial import KDTree

from kernop.geometry.keys import Keys, find, members
from kernop.geometry.lattice.lattice import Lattice, Points, cell_corners
from kernop.geometry.lattice.loops import corner_weights
from kernop.geometry.sparse import selection, sparse_rows

# δ² over the offsets −3 to 3, of which the first whose nodes all exist is used; then the identity.
RULES = np.array([
    [0, 0, 1, -2, 1, 0, 0],
    [0, 0, 0, 2, -5, 4, -1],
    [-1, 4, -5, 2, 0, 0, 0],
    [0, 0, 0, 1, -2, 1, 0],
    [0, 1, -2, 1, 0, 0, 0],
    [0, 0, 0, 0, 0, 0, 0],
    [0, 0, 0, 1, 0, 0, 0],
], np.float32)  # fmt: skip
BITS = 1 << np.arange(7, dtype=np.uint8)
# The rule for each set of missing nodes.
CHOICES = (np.arange(128)[:, None] & (RULES != 0) @ BITS != 0).argmin(axis=1)


@cache
def ball(dim: int) -> Int[np.ndarray, "offset dim"]:
    """The offsets that a kernel reaches: 5, 9 or 19. Read backward, the list is negated."""
    offsets = np.array(list(np.ndindex(*[5] * dim))) - 2
    return offsets[np.vecdot(offsets, offsets) <= (4 if dim == 1 else 2)]


@dataclass(frozen=True, eq=False)
class Level:
    """`occupancy` falls from 1 to 0 as the domain leaves a node, and weights all that it sends.

    So it hardly matters whether a mesh just touches a node or just misses it.
    """

    lattice: Lattice
    keys: Int[np.ndarray, " node"]
    occupancy: Float[np.ndarray, " node"]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def indices(self) -> Int[np.ndarray, "node dim"]:
        return self.lattice.indices(self.keys)

    @property
    def positions(self) -> Points:
        return self.indices * self.lattice.spacing + self.lattice.origin

    def neighbours(self, offsets: Int[np.ndarray, "offset dim"]) -> Int[np.ndarray, "node offset"]:
        """The node at each offset from each node, or −1."""
        return find(self.keys, self.lattice.around(self.indices, offsets))

    def spreading(self, keys: Keys) -> csc_array:
        """From values at some of the nodes to all, with zeros at the others."""
        return selection(np.searchsorted(self.keys, keys), len(self)).T

    def fading(self, points: Points) -> csr_array:
        """Multilinear interpolation, with zero at the nodes that do not exist."""
        nodes, fractions = self._corners(points)
        return sparse_rows(corner_weights(fractions.clip(0, 1)), nodes, len(self))

    def cubic(self, points: Points) -> csr_array:
        """Fourth-order interpolation, by Everett's formula along each axis:

            u = Σ_corner w (u_corner − Σ_axis s (2 − s) / 6 · δ²u_corner),

        for the multilinear weight w, and the distance s from the corner. Past the end of the
        lattice it goes on linearly, and where there are no nodes it takes the nearest.
        """
        nodes, fractions = self._corners(points)
        weights, inside = corner_weights(fractions.clip(-1, 2)), fractions.clip(0, 1)
        broken = members(np.flatnonzero((nodes < 0) & (weights != 0)) // nodes.shape[1])
        if len(broken):
            weights[broken] = (corner_weights(inside[broken]) + 1e-6) * (nodes[broken] >= 0)
            lost = broken[~weights[broken].any(axis=1)]
            if len(lost):
                nodes[lost, 0], weights[lost, 0] = KDTree(self.positions).query(points[lost])[1], 1
            weights[broken] /= weights[broken].sum(axis=1, keepdims=True)
        if (fractions == np.rint(fractions)).all():
            return sparse_rows(weights, nodes, len(self))
        terms = [weights]
        for axis, far in enumerate(cell_corners(self.lattice.dim).T.astype(np.float32)):
            s = np.abs(inside[:, axis, None] - far)
            terms.append(weights * s * (s - 2) / 6)
        # A node that does not exist has no weight by now.
        columns = np.concatenate([nodes + term * len(self) for term in range(len(terms))], axis=1)
        stacked = sparse_rows(np.concatenate(terms, axis=1), columns, len(terms) * len(self))
        return stacked @ self._differences

    def sharpening(self, blurs: Points) -> list[csr_array]:
        """From local averages to values at the nodes, by taking off their second-order error."""
        if not blurs.any():
            return []
        columns = np.arange(self._differences.shape[0]).reshape(-1, len(self)).T
        factors = np.c_[np.ones(len(self)), -blurs]
        return [self._differences, sparse_rows(factors, columns, columns.size)]

    def _corners(self, points: Points) -> tuple[Int[np.ndarray, "point corner"], Points]:
        corners, fractions = self.lattice.locate(points)
        return find(self.keys, corners), fractions

    @cached_property
    def _differences(self) -> csr_array:
        """The identity, above δ² along each axis. At an edge δ² is taken from further in."""
        directions = np.eye(self.lattice.dim, dtype=int)
        lines = [self.neighbours(np.arange(-3, 4)[:, None] * each) for each in directions]
        missing = np.append(self.occupancy < 0.99, True)
        rules = [np.full(len(self), -1), *(CHOICES[missing.take(line) @ BITS] for line in lines)]
        entries = RULES.take(np.concatenate(rules), axis=0)
        return sparse_rows(entries, np.concatenate([lines[0], *lines]), len(self))
