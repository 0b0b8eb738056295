"""Nyström nodes: a few of a domain's points, weighted to stand for all of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from kernop.errors import KernopError
from kernop.geometry.domain import Domain
from kernop.geometry.sparse import Packed
from kernop.geometry.strata import SKEW, bisected_strata, grid_strata

EAGERNESS = 0.15  # any more starves the rest of the domain


@dataclass(frozen=True, eq=False)
class Nodes:
    """Numbers of points in a domain, and weights that add up to its measure."""

    indices: Int[np.ndarray, " node"]
    weights: Float[np.ndarray, " node"]


def inside_cells(domain: Domain, count: int, rng: np.random.Generator) -> Packed:
    """Linear interpolation at random places: half spread by measure, half alike over the cells."""
    assert domain.cells is not None
    measures = domain.simplex_measures
    chances = (measures / measures.sum() + 1 / len(measures)).cumsum()
    cells = domain.cells[chances.searchsorted(chances[-1] * rng.random(count), "right")]
    shares = rng.dirichlet(np.ones(cells.shape[1]), count)
    starts = np.arange(count + 1) * cells.shape[1]
    return shares.ravel(), cells.ravel(), starts


def nystrom_nodes(
    domain: Domain,
    count: int,
    *,
    method: Literal["stratified", "random"] = "stratified",
    rng: np.random.Generator | None = None,
    importance: Float[np.ndarray, " point"] | None = None,
) -> Nodes:
    """About `count` nodes: a new draw with `rng`, a fixed choice without.

    "stratified" takes one point from each of a set of compact strata of about equal measure.
    "random" takes every point with the same chance, as in Li et al. 2020. With a positive
    `importance`, nodes are that much denser and their weights that much smaller.
    """
    if method not in ("stratified", "random"):
        raise KernopError(f'"{method}" is no way to choose nodes. Use stratified or random.')
    if count < 1:
        raise KernopError(f"The number of nodes is {count}. Ask for 1 or more.")
    if count >= len(domain):
        return Nodes(np.arange(len(domain)), domain.weights.copy())
    if method == "random":
        return _random_nodes(domain, count, rng)
    return (
        strata_of(domain, count) if importance is None else Strata(domain, count, importance)
    ).nodes(rng)


def variation(
    domain: Domain, values: Float[np.ndarray, "point field"], count: int
) -> Float[np.ndarray, " point"]:
    """An importance for `count` nodes: 1, plus some of the fields' local spread over its mean.

    Nodes in proportion to the spread give the least variance (Neyman's allocation). The 1 keeps
    some where the fields are constant, since the kernel varies there too.
    """
    strata = strata_of(domain, min(4 * count, max(1, len(domain) // 4)))
    squares = strata.means @ values**2 - (strata.means @ values) ** 2
    spreads, importance = np.sqrt(squares.sum(axis=1).clip(0)), np.ones(len(domain))
    typical = spreads @ strata.measures / domain.measure
    importance[strata.order] += EAGERNESS * spreads.repeat(strata.sizes) / max(typical, 1e-3)
    return importance


def strata_of(domain: Domain, count: int) -> "Strata":
    return domain.derived(("strata", count), lambda: Strata(domain, count))


def _random_nodes(domain: Domain, count: int, rng: np.random.Generator | None) -> Nodes:
    live = np.flatnonzero(domain.weights)
    if rng is None:
        rng, live = np.random.default_rng(0), live[np.lexsort(domain.points[live].T)]
    indices = rng.choice(live, min(count, len(live)), replace=False)
    weights = domain.weights[indices]
    return Nodes(indices, weights * (domain.measure / weights.sum()))


class Strata:
    """The points that carry weight, sorted into strata of about equal weight × importance."""

    def __init__(self, domain: Domain, count: int, importance: np.ndarray | None = None) -> None:
        self.weights = domain.weights
        if domain.grid is not None and importance is None:
            labels = grid_strata(domain.grid, count)
            self.order = np.argsort(labels, kind="stable")
            self.starts = np.flatnonzero(np.diff(labels[self.order], prepend=-1))
        else:
            live = np.flatnonzero(domain.weights)
            points = domain.points[live] - domain.bounds[0]
            masses = self.weights[live] * (1 if importance is None else importance[live])
            order, self.starts = bisected_strata(points, masses, min(count, len(live)))
            self.order = live[order]
        self.points, self.middle = domain.points, domain.bounds.mean(axis=0)
        self.sizes = np.diff(self.starts, append=len(self.order))
        self.measures = np.add.reduceat(self.weights[self.order], self.starts)
        self.cumulative = self.weights[self.order].cumsum()

    def nodes(self, rng: np.random.Generator | None) -> Nodes:
        indices = self.centres.copy() if rng is None else self.draw(rng)
        return Nodes(indices, self.measures.copy())

    @cached_property
    def means(self) -> csr_array:
        """From values at the points to their mean over each stratum."""
        shares = self.weights[self.order] / self.measures.repeat(self.sizes)
        data = shares, self.order, np.r_[self.starts, len(self.order)]
        return csr_array(data, shape=(len(self.starts), len(self.points)))

    def draw(self, rng: np.random.Generator) -> Int[np.ndarray, " stratum"]:
        """A point of each stratum, with a chance in proportion to its weight: an unbiased rule."""
        lasts = self.starts + self.sizes - 1
        levels = self.cumulative[lasts] - self.measures * rng.random(len(lasts))
        return self.order[np.clip(np.searchsorted(self.cumulative, levels), self.starts, lasts)]

    @cached_property
    def centres(self) -> Int[np.ndarray, " stratum"]:
        """The point nearest each stratum's centroid."""
        columns = (self.points[self.order] - self.middle).T
        means = np.add.reduceat(columns * self.weights[self.order], self.starts, 1) / self.measures
        offsets = columns - means.repeat(self.sizes, axis=1)
        # Ties go toward the middle of the domain, so that they shift the rule in no one direction.
        nudges = 1e-4 * np.maximum.reduceat(np.abs(offsets).max(axis=0), self.starts)
        nudges = np.where(means > nudges, nudges, -nudges) * SKEW[: len(columns), None]
        squares = ((offsets + nudges.repeat(self.sizes, axis=1)) ** 2).sum(axis=0)
        best = np.flatnonzero(
            squares == np.minimum.reduceat(squares, self.starts).repeat(self.sizes)
        )
        return self.order[best[np.searchsorted(best, self.starts)]]
