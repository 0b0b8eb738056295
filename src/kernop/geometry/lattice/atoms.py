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
from kernop.geometry.lattice.lattice import SNAP, Points
from kernop.geometry.lattice.level import sparse_rows
from kernop.geometry.lattice.sampling import Sampler
from kernop.geometry.simplices import cell_corners, corner_sums
from kernop.geometry.tangents import tangent_projectors

Pieces = Float[np.ndarray, "piece row column"]
Parents = Int[np.ndarray, " piece"]


class Atoms(NamedTuple):
    """Weighted points: first those of the domain numbered `own`, then the pieces' centres."""

    points: Points
    weights: Float[np.ndarray, " point"]
    own: Int[np.ndarray, " own"]
    sampler: csr_array  # from the domain's points to the centres


class _Simplices:
    """A piece has a row for each corner: its position, then its barycentric coordinates."""

    longest = 1.5

    def __init__(self, domain: Domain, spacing: np.ndarray) -> None:
        assert domain.cells is not None
        self.domain, self.cells, self.spacing = domain, domain.cells, spacing
        self.corners = cell_corners(domain.points, domain.cells, domain.period)
        self.measures, self.centres = domain.simplex_measures, self.corners.mean(axis=1)
        self.edges = np.array(list(itertools.combinations(range(domain.dim + 1), 2))).T
        self.sizes = self.lengths(self.corners).max(axis=1)

    def pieces(self, parents: Parents) -> Pieces:
        identity = np.tile(np.eye(self.cells.shape[1]), (len(parents), 1, 1))
        return np.concatenate([self.corners[parents], identity], axis=2)

    def lengths(self, pieces: Pieces) -> Float[np.ndarray, "piece edge"]:
        corners = pieces[..., : len(self.spacing)] / self.spacing
        edges = corners[:, self.edges[0]] - corners[:, self.edges[1]]
        return np.sqrt(np.einsum("ped,ped->pe", edges, edges))

    def halves(self, pieces: Pieces, edges: Int[np.ndarray, " piece"]) -> list[Pieces]:
        each, ends, halves = np.arange(len(pieces)), self.edges[:, edges], [pieces, pieces.copy()]
        middles = pieces[each, ends].mean(axis=0)
        for half, end in zip(halves, ends, strict=True):
            half[each, end] = middles
        return halves

    def middles(self, pieces: Pieces) -> Points:
        return np.einsum("prd->pd", pieces[..., : len(self.spacing)]) / pieces.shape[1]

    def sampler(self, pieces: Pieces, parents: Parents) -> csr_array:
        shares = np.einsum("prc->pc", pieces[..., len(self.spacing) :]) / pieces.shape[1]
        return sparse_rows(shares, self.cells[parents], len(self.domain))

    def point_weights(self, whole: Parents) -> Float[np.ndarray, " point"]:
        if not len(whole):
            return np.zeros(len(self.domain))
        shares = self.measures[whole] / self.cells.shape[1]
        return corner_sums(shares, self.cells[whole], len(self.domain))


class _Boxes:
    """A piece has a row for its centre, then one for each edge."""

    def __init__(self, domain: Domain, spacing: np.ndarray) -> None:
        self.domain, self.spacing, self.interpolate = domain, spacing, Sampler(domain).at
        self.measures, self.centres = domain.weights, domain.points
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
        return np.concatenate([domain.points[parents, None], directions * sides], axis=1)

    def lengths(self, pieces: Pieces) -> Float[np.ndarray, "piece edge"]:
        return np.linalg.norm(pieces[:, 1:] / self.spacing, axis=2)

    def halves(self, pieces: Pieces, edges: Int[np.ndarray, " piece"]) -> list[Pieces]:
        each = np.arange(len(pieces))
        pieces[each, edges + 1] /= 2
        halves, shifts = [pieces, pieces.copy()], pieces[each, edges + 1] / 2
        halves[0][:, 0] -= shifts
        halves[1][:, 0] += shifts
        return halves

    def middles(self, pieces: Pieces) -> Points:
        return np.where(self.domain.period, pieces[:, 0], pieces[:, 0].clip(*self.domain.bounds))

    def sampler(self, pieces: Pieces, parents: Parents) -> csr_array:
        return self.interpolate(self.middles(pieces))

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
        self.own = self.own[wanted(self.domain.points[self.own])]
        self.whole = self.whole[wanted(self.shapes.centres[self.whole])]
        kept = wanted(self.shapes.middles(self.pieces))
        self.pieces, self.parents, self.measures = (a[kept] for a in self._arrays())

    def atoms(self) -> Atoms:
        shapes = self.shapes
        large = shapes.sizes[self.whole] > self.longest
        opened, self.whole = self.whole[large], self.whole[~large]
        new = shapes.pieces(opened), opened, shapes.measures[opened]
        pieces, parents, measures = map(np.concatenate, zip(self._arrays(), new, strict=True))
        done = [(pieces[:0], parents[:0], measures[:0])]
        # A node at the end of a line needs two atoms to see a slope.
        longest = self.longest / (2 if self.domain.dim == 1 else 1)
        while len(pieces):
            lengths = shapes.lengths(pieces)
            large = lengths.max(axis=1) > longest
            done.append((pieces[~large], parents[~large], measures[~large]))
            # Rounded, so that units do not decide which of two equal edges is cut.
            edges = (lengths[large] / longest).round(6).argmax(axis=1)
            pieces = np.concatenate(shapes.halves(pieces[large], edges))
            parents, measures = np.tile(parents[large], 2), np.tile(measures[large] / 2, 2)
        self.pieces, self.parents, self.measures = map(np.concatenate, zip(*done, strict=True))
        sampler = csr_array((0, len(self.domain)), dtype=np.float32)
        if len(self.pieces):
            sampler = shapes.sampler(self.pieces, self.parents)
        return Atoms(
            np.concatenate([self.domain.points[self.own], shapes.middles(self.pieces)]),
            np.concatenate([shapes.point_weights(self.whole)[self.own], self.measures]),
            self.own,
            sampler,
        )

    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.pieces, self.parents, self.measures
