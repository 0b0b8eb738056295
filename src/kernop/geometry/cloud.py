"""The dimension, weights and spacing of bare points."""

import math
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.coincident import distinct, rounded
from kernop.geometry.nearest import Neighbourhoods
from kernop.geometry.periodic import wrapped
from kernop.geometry.voronoi import Cells, voronoi_cells


class Cloud:
    """What points say about the domain that they sample.

    The estimates are made on `places`: the distinct points, from the lower corner of their box,
    without the axes along which they are constant. Point i lies at `places[labels[i]]`.
    """

    def __init__(
        self,
        points: Float[np.ndarray, "point axis"],
        period: Float[np.ndarray, " axis"],
        dim: int | None,
    ) -> None:
        ticks = rounded(points, period)
        self.firsts, self.labels = distinct(ticks)
        self.axes = np.flatnonzero(ticks.any(axis=1))
        self.period = period[self.axes]
        columns = points.T[self.axes]
        columns -= columns.min(axis=1, keepdims=True)
        self.places = columns.take(self.firsts, axis=1).T
        self._dim = dim if len(self.axes) else dim or len(period)
        self._product = (dim or 3) >= len(self.axes) and _is_product(ticks[:, self.firsts])
        self._ticks = ticks[self.axes][:, self.firsts] if self._product else None

    @cached_property
    def dim(self) -> int:
        if self._dim or self._product:
            return self._dim or len(self.axes)
        return _own_dimension(self.neighbourhoods, len(self.axes))

    @property
    def weights(self) -> Float[np.ndarray, " point"]:
        return (self.cells.measures / np.bincount(self.labels))[self.labels]

    @property
    def spacing(self) -> Float[np.ndarray, " point"]:
        return self.cells.spacings[self.labels]

    @cached_property
    def cells(self) -> Cells:
        """The share of the domain that each place stands for."""
        if self._ticks is None:
            dim = min(self.dim, len(self.axes))
            return voronoi_cells(self.neighbourhoods, dim, self.period)
        return _product_cells(self.places, self._ticks, self.period)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.places, self.period)


def _is_product(ticks: Int[np.ndarray, "axis place"]) -> bool:
    """Whether distinct places are all the combinations of their coordinates."""
    counts = 1 + np.count_nonzero(np.diff(np.sort(ticks)), axis=1)
    return math.prod(counts.tolist()) == ticks.shape[1]


def _product_cells(
    places: Float[np.ndarray, "place axis"],
    ticks: Int[np.ndarray, "axis place"],
    period: Float[np.ndarray, " axis"],
) -> Cells:
    """The trapezoid rule along each axis. A single place has no size to go by, and gets 1."""
    measures, spacings = np.ones(len(places)), np.full(len(places), 0.0 if len(ticks) else 1.0)
    for column, tick, length in zip(wrapped(places, period).T, ticks, period, strict=True):
        _, firsts, labels = np.unique(tick, return_index=True, return_inverse=True)
        line = np.where(tick[firsts] == 0, 0, column[firsts])
        seam = length - line[-1] if length else 0.0
        gaps = np.concatenate([[seam], np.diff(line), [seam]])
        measures *= ((gaps[:-1] + gaps[1:]) / 2)[labels]
        spacings = np.maximum(spacings, np.maximum(gaps[:-1], gaps[1:])[labels])
    return Cells(measures, spacings, 2.3 * spacings)


def _own_dimension(neighbourhoods: Neighbourhoods, axes: int) -> int:
    """The number of directions in which a good share of neighbourhoods spread.

    Small neighbourhoods are little bent by curvature; larger ones see past the rows of a stretched
    mesh, but count only where they are a small part of the whole.
    """
    total = len(neighbourhoods.tree.order)
    probes = np.arange(0, total, 1 + total // 128)
    small = min(4 * axes - 1, max(2 * axes, total // 4))
    large = min(128 if axes == 2 else 48, total // 16)
    dim = 1
    for count, least in (small, 0.33), (large, 0.5):
        if dim < axes and count >= small:
            offsets, _ = neighbourhoods.around(probes, count)
            sums = offsets.sum(axis=1, keepdims=True)
            sizes = 1 + offsets.any(axis=2).sum(axis=1)[:, None, None]
            spreads = np.linalg.eigvalsh(offsets.mT @ offsets - sums.mT @ sums / sizes)
            shares = (spreads > least**2 * spreads[:, -1:]).mean(axis=0)
            dim = max(dim, int((shares > 0.4).sum()))
    return dim
