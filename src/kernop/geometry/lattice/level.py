"""The nodes of a lattice that exist, their neighbours, and interpolation from them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csc_array, csr_array, eye_array, hstack, vstack
from scipy.spatial import KDTree

from kernop.geometry.lattice.lattice import Keys, Lattice, Points, cell_corners, corner_weights


@cache
def ball(dim: int) -> Int[np.ndarray, "offset dim"]:
    """The offsets that a kernel reaches: 5, 9 or 19. Read backward, the list is negated."""
    offsets = np.array(list(np.ndindex(*[5] * dim))) - 2
    return offsets[np.vecdot(offsets, offsets) <= (4 if dim == 1 else 2)]


def find(known: Keys, keys: Keys) -> Keys:
    """The place of each key among the sorted `known`, or −1."""
    if not len(known):
        return np.full(keys.shape, -1)
    if known[-1] < 8 * keys.size:
        table = np.full(known[-1] + 2, -1)
        table[known] = np.arange(len(known))
        return table[np.minimum(keys, len(table) - 1)]
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, -1)


def corner_keys(lattice: Lattice, points: Points) -> tuple[Keys, Keys, Points]:
    """The corners of each distinct cell, the cell of each point, and its fractions across it."""
    keys, fractions = lattice.locate(points)
    cells = np.unique(keys)
    return (
        lattice.around(lattice.indices(cells), cell_corners(lattice.dim)),
        find(cells, keys),
        fractions,
    )


def sparse_rows(entries: np.ndarray, columns: Keys, width: int) -> csr_array:
    """The matrix with these entries in these columns of each row, less the zeros."""
    kept = entries != 0
    offsets = np.zeros(len(entries) + 1, np.int32)
    np.cumsum(np.einsum("ij->i", kept, dtype=np.int32), out=offsets[1:])
    data = entries[kept].astype(np.float32, copy=False), columns[kept].astype(np.int32), offsets
    return csr_array(data, shape=(len(entries), width))


def selection(which: Keys, width: int) -> csr_array:
    """These rows of the identity."""
    starts = np.arange(len(which) + 1, dtype=np.int32)
    data = np.ones(len(which), np.float32), which.astype(np.int32), starts
    return csr_array(data, shape=(len(which), width))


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
    def positions(self) -> Points:
        return self.lattice.positions(self.keys)

    def neighbours(self, offsets: Int[np.ndarray, "offset dim"]) -> Int[np.ndarray, "node offset"]:
        """The node at each offset from each node, or −1."""
        return find(self.keys, self.lattice.around(self.lattice.indices(self.keys), offsets))

    def spreading(self, keys: Keys) -> csc_array:
        """From values at some of the nodes to all, with zeros at the others."""
        return selection(np.searchsorted(self.keys, keys), len(self)).T

    def fading(self, points: Points) -> csr_array:
        """Multilinear interpolation, with zero at the nodes that do not exist."""
        nodes, fractions = self._corners(points)
        return sparse_rows(corner_weights(fractions.clip(0, 1)) * (nodes >= 0), nodes, len(self))

    def cubic(self, points: Points) -> csr_array:
        """Fourth-order interpolation, by Everett's formula along each axis:

            u = Σ_corner w (u_corner − Σ_axis s (2 − s) / 6 · δ²u_corner),

        for the multilinear weight w, and the distance s from the corner. Past the end of the
        lattice it goes on linearly, and where there are no nodes it takes the nearest.
        """
        nodes, fractions = self._corners(points)
        weights, inside = corner_weights(fractions.clip(-1, 2)), fractions.clip(0, 1)
        broken = np.flatnonzero(np.einsum("ij->i", (nodes < 0) & (weights != 0)))
        if len(broken):
            weights[broken] = (corner_weights(inside[broken]) + 1e-6) * (nodes[broken] >= 0)
            lost = broken[~weights[broken].any(axis=1)]
            if len(lost):
                nodes[lost, 0], weights[lost, 0] = self._tree.query(points[lost])[1], 1
            weights[broken] /= weights[broken].sum(axis=1, keepdims=True)
        terms = [sparse_rows(weights, nodes, len(self))]
        if not (fractions % 1).any():
            return terms[0]
        for axis, far in enumerate(cell_corners(self.lattice.dim).T.astype(np.float32)):
            s = np.abs(inside[:, axis, None] - far)
            terms.append(sparse_rows(weights * s * (s - 2) / 6, nodes, len(self)))
        return hstack(terms, format="csr") @ self._differences

    def sharpening(self, blurs: Points) -> list[csr_array]:
        """From local averages to values at the nodes, by taking off their second-order error."""
        if not blurs.any():
            return []
        columns = np.arange(self._differences.shape[0]).reshape(-1, len(self)).T
        factors = np.c_[np.ones(len(self)), -blurs]
        return [self._differences, sparse_rows(factors, columns, columns.size)]

    def _corners(self, points: Points) -> tuple[Int[np.ndarray, "point corner"], Points]:
        corners, cells, fractions = corner_keys(self.lattice, points)
        return find(self.keys, corners).astype(np.int32).take(cells, axis=0), fractions

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.positions)

    @cached_property
    def _differences(self) -> csr_array:
        """The identity, above δ² along each axis. At an edge δ² is taken from further in."""
        blocks = [eye_array(len(self), dtype=np.float32, format="csr")]
        # Over the offsets −3 to 3; the first rule whose nodes all exist is used.
        rules = np.array([
            [0, 0, 1, -2, 1, 0, 0],
            [0, 0, 0, 2, -5, 4, -1],
            [-1, 4, -5, 2, 0, 0, 0],
            [0, 0, 0, 1, -2, 1, 0],
            [0, 1, -2, 1, 0, 0, 0],
            [0, 0, 0, 0, 0, 0, 0],
        ])  # fmt: skip
        for direction in np.eye(self.lattice.dim, dtype=int):
            nodes = self.neighbours(np.arange(-3, 4)[:, None] * direction)
            missing = (nodes < 0) | (self.occupancy[nodes] < 0.99)
            blocks.append(
                sparse_rows(rules[(missing @ (rules != 0).T).argmin(1)], nodes, len(self))
            )
        return vstack(blocks, format="csr")
