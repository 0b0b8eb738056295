"""The levels of one domain, from the finest to the coarsest, and the transfers between them."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array, sparray

from kernop.geometry.domain import Domain
from kernop.geometry.keys import Keys, find, members
from kernop.geometry.lattice.atoms import Cover
from kernop.geometry.lattice.deposit import Deposit, deposit
from kernop.geometry.lattice.lattice import Lattice, Points
from kernop.geometry.lattice.level import Level
from kernop.geometry.lattice.loops import corner_weights
from kernop.geometry.sparse import sparse_rows

COARSEST = 4  # nodes along the longest axis
FULL = 0.1  # the mass from which a node counts in full; the corner of a cube has 1/8


def cube(dim: int) -> np.ndarray:
    return np.array(list(np.ndindex(*[3] * dim))) - 1


def children(lattice: Lattice, keys: Keys) -> Keys:
    """The nodes of the finer lattice in and on the cells that these nodes are the centres of."""
    keys = lattice.finer().around(2 * lattice.indices(keys), cube(lattice.dim))
    return members(keys)


@dataclass(frozen=True)
class Scales:
    """The lattices of a model, which no mesh changes.

    `base` covers the whole box. Each of the `regions` lists nodes of one lattice, from the base
    on, round which the next finer lattice exists.
    """

    base: Lattice
    box: tuple[tuple[float, ...], tuple[float, ...]]
    regions: tuple[tuple[int, ...], ...] = ()

    @cached_property
    def fine(self) -> list[Lattice]:
        """The base and the finer lattices."""
        return list(itertools.accumulate(self.regions, lambda l, _: l.finer(), initial=self.base))  # noqa: E741

    @cached_property
    def coarse(self) -> list[Lattice]:
        lattices = [self.base.coarser()]
        while max(lattices[-1].counts) > COARSEST:
            lattices.append(lattices[-1].coarser())
        return lattices

    @cached_property
    def refinements(self) -> list[tuple[Keys, Keys]]:
        """For each region, its nodes with a margin, and the finer nodes that it holds."""
        pairs = []
        for lattice, region in zip(self.fine, self.regions, strict=False):
            keys = np.array(region)
            near = lattice.around(lattice.indices(keys), cube(lattice.dim))
            pairs.append((members(near), children(lattice, keys)))
        return pairs

    @cached_property
    def region_boxes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The centre and the extents of each region."""
        boxes = []
        for lattice, (_, keys) in zip(self.fine[1:], self.refinements, strict=True):
            points = lattice.positions(keys)
            boxes.append(((points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)))
        return boxes

    def margins(self, bounds: Float[np.ndarray, "2 dim"]) -> Float[np.ndarray, "2 dim"]:
        """How far a domain reaches past the box, where that is more than half a spacing."""
        excess = (bounds - self.box) * [[-1], [1]]
        return excess * (excess > np.divide(self.base.spacing, 2))


class Hierarchy:
    """The nodes near `domain`, and near `outputs` where those lie in a region of their own.

    `deposits` has, for the base and each finer level, that of the domain and that of the outputs.
    """

    def __init__(self, scales: Scales, domain: Domain, outputs: Domain | None = None) -> None:
        domains = [domain] if outputs is None else [domain, outputs]
        margins = np.max([scales.margins(each.bounds) for each in domains], axis=0)
        fine = [scales.base.widened(margins), *scales.fine[1:]]
        each = [_deposits(scales, fine, domain) for domain in domains]
        self.deposits = list(zip(*each, strict=True))[::-1]
        self.levels = [_level(*pair) for pair in zip(fine[::-1], self.deposits, strict=True)]
        self.base = len(fine) - 1
        self.up = [a.fading(b.positions) for b, a in itertools.pairwise(self.levels)]
        for lattice in scales.coarse:
            level, up = _coarser(self.levels[-1], lattice.widened(margins))
            self.levels.append(level)
            self.up.append(up)

    @cached_property
    def into(self) -> list[list[sparray]]:
        """The way in: for the base and each finer level, matrices to apply one after another."""
        ways = []
        for level, (own, *others) in zip(self.levels, self.deposits, strict=False):
            last = [level.spreading(own.keys)] if others else []
            if level is self.levels[self.base] and not others:
                last = level.sharpening(own.blurs)
            ways.append(own.average + last)
        return ways

    def down(self, index: int) -> Float[np.ndarray, " entry"]:
        """The entries, where `up[index]` has its own, of the average round each coarser node."""
        up = self.up[index]
        shares = up.data * self.levels[index].occupancy.repeat(np.diff(up.indptr))
        totals = np.maximum(np.bincount(up.indices, shares), 0.5)
        return (shares / totals.take(up.indices)).astype(np.float32)

    def out(self, index: int, points: Points) -> csr_array:
        """The way out: finer levels add detail to the base, and fade where they end."""
        level = self.levels[index]
        return level.cubic(points) if index == self.base else level.fading(points)


def _deposits(scales: Scales, lattices: list[Lattice], domain: Domain) -> list[Deposit]:
    cover = Cover(domain, scales.base.spacing)
    deposits = [deposit(cover.atoms(), domain.dim, lattices[0])]
    for parent, lattice, (near, region) in zip(
        scales.fine, lattices[1:], scales.refinements, strict=False
    ):
        cover.zoom(lambda points: find(near, parent.nearest(points)) >= 0)  # noqa: B023
        deposits.append(deposit(cover.atoms(), domain.dim, lattice, region))
    return deposits


def _level(lattice: Lattice, deposits: tuple[Deposit, ...]) -> Level:
    touched = np.concatenate([d.keys for d in deposits])
    keys = members(touched)
    mass = np.bincount(find(keys, touched), np.concatenate([d.mass for d in deposits]), len(keys))
    return Level(lattice, keys, np.minimum(1, mass / FULL).astype(np.float32))


def _coarser(level: Level, lattice: Lattice) -> tuple[Level, csr_array]:
    """The nodes that `level` touches. A thin domain stays occupied however coarse they are."""
    corners, fractions = lattice.locate(level.positions)
    weights = corner_weights(fractions.clip(0, 1))
    keys = members(corners[weights > 0])
    up = sparse_rows(weights, find(keys, corners), len(keys))
    mass = np.bincount(up.indices, up.data * level.occupancy.repeat(np.diff(up.indptr)))
    return Level(lattice, keys, np.minimum(1, mass).astype(np.float32)), up
