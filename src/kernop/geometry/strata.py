"""Splitting a domain into compact strata of about equal measure."""

import itertools
import math

import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.grid import Grid

# Ties on a lattice are broken along this direction, and never by order or by rounding.
SKEW = np.array([1.0, 0.618034, 0.414214])


def grid_strata(grid: Grid, count: int) -> Int[np.ndarray, " point"]:
    """The stratum of each point, for a lattice of about `count` nearly square blocks."""
    extents = np.subtract(grid.upper, grid.lower)
    low, high = 0.0, float(extents.max())
    for _ in range(50):
        side = (low + high) / 2
        ideal = np.clip(extents / side, 1, grid.shape)
        low, high = (side, high) if ideal.prod() > count else (low, side)
    choices = [(math.floor(n), math.ceil(n)) for n in ideal.round(6)]
    blocks = min(itertools.product(*choices), key=lambda shape: abs(math.prod(shape) - count))
    labels = []
    for n, parts in zip(grid.shape, blocks, strict=True):
        ticks = np.arange(n)
        if grid.layout == "nodes":
            labels.append(np.minimum(ticks * parts // (n - 1), parts - 1) if parts < n else ticks)
        else:
            labels.append((2 * ticks + 1) * parts // (2 * n))
    return np.ravel_multi_index(np.ix_(*labels), blocks).ravel()


def bisected_strata(
    points: Float[np.ndarray, "point dim"], weights: Float[np.ndarray, " point"], count: int
) -> tuple[Int[np.ndarray, " point"], Int[np.ndarray, " stratum"]]:
    """An order of the points, and where each of `count` strata starts in it.

    Each part is cut across its widest axis, and shares its quota of strata by measure. All parts
    of a level are cut at once. Cost: log₂(count) sorts.
    """
    skew = SKEW[: points.shape[1]]
    columns = np.ascontiguousarray((points + 1e-4 * (points @ skew)[:, None]).T)
    order, starts, quotas = np.arange(len(points)), np.array([0]), np.array([count])
    while quotas.max() > 1:
        sizes = np.diff(starts, append=len(order))
        parts = np.arange(len(starts))
        lower = np.minimum.reduceat(columns, starts, axis=1)
        widths = np.maximum.reduceat(columns, starts, axis=1) - lower
        axes = (widths.T * (1 + 1e-6 * skew)).argmax(axis=1)
        along = columns[axes.repeat(sizes), np.arange(len(order))] - lower[axes, parts].repeat(
            sizes
        )
        along /= np.maximum(widths[axes, parts], 1e-300).repeat(sizes)
        sorting = np.argsort(along + 2 * parts.repeat(sizes))
        order, columns, weights = order[sorting], columns.take(sorting, axis=1), weights[sorting]

        below = np.concatenate([[0], weights.cumsum()])
        before, totals = below[starts], np.add.reduceat(weights, starts)
        goals = before + totals * (quotas // 2 / quotas + 1e-7)
        cuts = np.searchsorted(below[:-1] + weights / 2, goals) - starts
        cuts = np.clip(cuts, 1, sizes - 1)
        shares = np.rint(quotas * (below[starts + cuts] - before) / totals + 1e-6).astype(np.int64)
        # Each side needs a stratum, and each stratum a point. A quota of 1 is left with share 0.
        shares = np.clip(shares, np.maximum(1, quotas - sizes + cuts), np.minimum(quotas - 1, cuts))
        starts = np.column_stack([starts, starts + cuts * (shares > 0)]).ravel()
        quotas = np.column_stack([shares, quotas - shares]).ravel()
        starts, quotas = starts[quotas > 0], quotas[quotas > 0]
    return order, starts
