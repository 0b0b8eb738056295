"""Quadrature that is finer than a lattice, however coarse the domain's own is.

The domain's points are the atoms. Where they lie too far apart, its cells (or a box round each
point) are halved until they are small, and the pieces' centres take over their weight.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from kernop.geometry.domain import Domain
from kernop.geometry.lattice.halving import Pieces, halves, longest_edges, row_means
from kernop.geometry.lattice.lattice import Points
from kernop.geometry.lattice.loops import SNAP
from kernop.geometry.lattice.sampling import Sampler
from kernop.geometry.simplices import cell_corners
from kernop.geometry.sparse import Packed, packed, selection
from kernop.geometry.tangents import tangent_projectors

Parents = Int[np.ndarray, " piece"]


class Atoms(NamedTuple):
    """Weighted points: first the domain's own, then the pieces' centres."""

    points: Points
    weights: Float[np.ndarray, " point"]
    values: list[csr_array]  # from the domain's points to these; none if they are the same


class _Simplices:
    """A piece has a row for each corner: its position, then its barycentric coordinates."""

    longest = 1.5

    def __init__(self, domain: Domain, spacing: np.ndarray) -> None:
        assert domain.cells is not None
        self.domain, self.cells, self.spacing = domain, domain.cells, spacing
        self.corners = cell_corners(domain.points, domain.cells, domain.period)
        self.measures, self.centres = domain.simplex_measures, self.middles(self.corners)
        self.edges = np.array(list(itertools.combinations(range(domain.dim + 1), 2)))
        self.sizes = longest_edges(self.corners, self.edges, spacing, 1.0)[0]

    def pieces(self, parents: Parents) -> Pieces:
        _, rows, dim = self.corners.shape
        pieces = np.eye(rows, dim + rows, dim)[None].repeat(len(parents), axis=0)
        pieces[..., :dim] = self.corners.take(parents, axis=0)
        return pieces

    def middles(self, pieces: Pieces) -> Points:
        return row_means(pieces, 0, len(self.spacing))

    def sampler(self, pieces: Pieces, parents: Parents) -> Packed:
        shares = row_means(pieces, len(self.spacing), pieces.shape[2])
        return packed(shares, self.cells.take(parents, axis=0))

    def point_weights(self, whole: Parents) -> Float[np.ndarray, " point"]:
        corners = self.cells.shape[1]
        shares = (self.measures.take(whole) / corners).repeat(corners)
        return np.bincount(self.cells.take(whole, axis=0).ravel(), shares, len(self.domain))


class _Boxes:
    """A piece has a row for its centre, then one for each edge."""

    def __init__(self, domain: Domain, spacing: np.ndarray) -> None:
        self.domain, self.spacing, self.interpolate = domain, spacing, Sampler(domain).at
        self.measures, self.centres = domain.weights, domain.points
        self.edges = np.array([(1 + edge, -1) for edge in range(domain.dim)])
        self.sides = domain.grid.spacing if domain.grid else domain.spacing[:, None]
        # The boxes of scattered points overlap, so larger ones still leave no node unseen.
        self.longest = 1 + SNAP if domain.grid else 1.2
        self.sizes = np.broadcast_to((self.sides / spacing).max(axis=-1), len(domain))

    def pieces(self, parents: Parents) -> Pieces:
        domain, dim = self.domain, len(self.spacing)
        directions = np.eye(dim)[: domain.dim]
        if domain.dim < dim and len(parents):
            directions = np.linalg.eigh(tangent_projectors(domain)[parents])[1].mT[:, -domain.dim :]
        sides = np.broadcast_to(self.sides, domain.points.shape)[parents, None]
        rows = np.concatenate([domain.points[parents, None], directions * sides], axis=1)
        return np.ascontiguousarray(rows)

    def middles(self, pieces: Pieces) -> Points:
        return np.where(self.domain.period, pieces[:, 0], pieces[:, 0].clip(*self.domain.bounds))

    def sampler(self, pieces: Pieces, parents: Parents) -> Packed:
        matrix = self.interpolate(self.middles(pieces))
        return matrix.data, matrix.indices, matrix.indptr

    def point_weights(self, whole: Parents) -> Float[np.ndarray, " point"]:
        return np.bincount(whole, self.measures[whole], len(self.domain))


class Cover:
    """A domain's atoms for a lattice of this spacing, and then for ever finer ones."""

    def __init__(self, domain: Domain, spacing: tuple[float, ...]) -> None:
        self.shapes = (_Boxes if domain.cells is None else _Simplices)(domain, np.array(spacing))
        self.domain, self.longest = domain, self.shapes.longest
        self.own, self.whole = np.arange(len(domain)), np.arange(len(self.shapes.sizes))
        self.parents, self.measures = self.whole[:0], np.empty(0)
        self.pieces = self.shapes.pieces(self.parents)

    def zoom(self, wanted: Callable[[Points], Bool[np.ndarray, " point"]]) -> None:
        """Halve the spacing, and forget all that lies at points not `wanted`."""
        self.longest /= 2
        self.own = self.own.compress(wanted(self.domain.points.take(self.own, axis=0)))
        self.whole = self.whole.compress(wanted(self.shapes.centres.take(self.whole, axis=0)))
        kept = wanted(self.shapes.middles(self.pieces))
        self.pieces, self.parents, self.measures = _where(kept, self._arrays())

    def atoms(self) -> Atoms:
        shapes, domain = self.shapes, self.domain
        large = shapes.sizes.take(self.whole) > self.longest
        opened, self.whole = self.whole.compress(large), self.whole.compress(~large)
        new = shapes.pieces(opened), opened, shapes.measures.take(opened)
        pieces, parents, measures = map(np.concatenate, zip(self._arrays(), new, strict=True))
        done = [[pieces[:0], parents[:0], measures[:0]]]
        # A node at the end of a line needs two atoms to see a slope.
        longest = self.longest / (2 if domain.dim == 1 else 1)
        while len(pieces):
            lengths, edges = longest_edges(pieces, shapes.edges, shapes.spacing, longest)
            done.append(_where(lengths <= longest, (pieces, parents, measures)))
            cut = np.flatnonzero(lengths > longest)
            pieces = halves(pieces, cut, shapes.edges.take(edges.take(cut), axis=0))
            twice = np.concatenate([cut, cut])
            parents, measures = parents.take(twice), measures.take(twice) / 2
        self.pieces, self.parents, self.measures = map(np.concatenate, zip(*done, strict=True))
        below = shapes.sampler(self.pieces, self.parents) if len(self.pieces) else None
        same = below is None and len(self.own) == len(domain)
        return Atoms(
            np.concatenate([domain.points.take(self.own, axis=0), shapes.middles(self.pieces)]),
            np.concatenate([shapes.point_weights(self.whole).take(self.own), self.measures]),
            [] if same else [selection(self.own, len(domain), below)],
        )

    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.pieces, self.parents, self.measures


def _where(kept: Bool[np.ndarray, " piece"], arrays: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    return [array.compress(kept, axis=0) for array in arrays]
