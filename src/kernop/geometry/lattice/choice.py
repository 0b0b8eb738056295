"""Choose a model's lattices from its training meshes and a number of nodes that it can afford."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from kernop.geometry.domain import Domain
from kernop.geometry.frame import Frame
from kernop.geometry.keys import find
from kernop.geometry.lattice.hierarchy import Scales, children, cube
from kernop.geometry.lattice.lattice import Lattice, Points
from kernop.geometry.lattice.loops import SNAP
from kernop.geometry.simplices import cell_corners
from kernop.geometry.triangulation import carved_delaunay

DEEPEST = 12  # levels finer than the base
FEWEST_CELLS = 8  # along the longest axis of the base
SAMPLED_POINTS, TRIANGULATED_POINTS = 300_000, 10_000


def choose_scales(
    domains: Sequence[Domain],
    frame: Frame,
    turns: Sequence[np.ndarray],
    nodes: float,
    details: Sequence[Domain] = (),
) -> tuple[Scales, bool]:
    """The scales, and whether the domains' points are exactly nodes of the base.

    Evenly spaced points are their own lattice if that is affordable. Otherwise every level has
    the same ratio of its spacing to that of the points under it, the least that `nodes` allows:
    the base follows the typical spacing, and finer levels lie where the meshes are graded, or
    where further domains, the `details`, are dense.
    """
    count = max(1, SAMPLED_POINTS // len(domains[0]))
    domains, details = domains[:count], details[:count]
    box, dim = (frame.lower, frame.upper), domains[0].dim
    points = np.concatenate([domain.points for domain in domains])
    largest = max(map(len, domains))
    own = _own_lattice(points, frame, 4 * largest) if dim == frame.dim and not details else None
    # Points on only some nodes, like a board's black squares, say nothing of the others.
    dense = own is not None and 1.5 * own.step**dim > np.median(domains[0].weights)
    if (
        own is not None
        and dense
        and all(np.allclose(abs(t) @ own.spacing, own.spacing, atol=0) for t in turns)
    ):
        if largest <= 2.5 * nodes:
            return Scales(own, box), True
        ratio = max(2, (largest / nodes) ** (1 / dim))
        return Scales(spanning(frame, np.multiply(own.spacing, ratio)), box), False

    weights = np.concatenate([domain.weights for domain in domains])
    typical = np.quantile(weights, 0.5, weights=weights, method="inverted_cdf") ** (1 / dim)
    for detail in (each for each in details if each.dim == dim):
        points, weights = np.r_[points, detail.points], np.r_[weights, detail.weights]
    stretch = np.log(_aspect(domains[0], frame))
    aspect = np.exp(np.mean([abs(turn) @ stretch for turn in turns], axis=0))
    images = np.concatenate([(points - frame.centre) @ turn.T + frame.centre for turn in turns])
    some = np.random.default_rng(0).permutation(len(images))[:SAMPLED_POINTS]
    images, weights = images[some], weights[some % len(weights)]
    # Below a ratio of about 1.4 there are more nodes than the points can pin down.
    ratio, widest = 1.4, frame.size / FEWEST_CELLS
    while True:
        base = spanning(frame, np.minimum(ratio * typical * aspect, widest))
        scales = Scales(base, box, _regions(base, images, weights * ratio**dim, dim))
        affordable = _count(scales, domains[0].points) <= nodes * len(scales.fine) ** 0.5
        if affordable or (ratio * typical * aspect.min() >= widest and not scales.regions):
            return scales, False
        ratio *= 1.15


def _aspect(domain: Domain, frame: Frame) -> Float[np.ndarray, " dim"]:
    """The sides of a typical cell, with product 1, if they differ much; as in a thin channel."""
    same = np.ones(frame.dim)
    if not 1 < domain.dim == frame.dim or frame.is_flat(domain):
        return same
    if domain.cells is None:
        points = np.random.default_rng(0).permutation(domain.points)[:TRIANGULATED_POINTS]
        domain = Domain(points, carved_delaunay(points / frame.extents, np.ones(len(points))))
    assert domain.cells is not None
    sides = np.ptp(cell_corners(domain.points, domain.cells, domain.period), axis=1)
    measures = domain.simplex_measures
    typical = np.quantile(sides, 0.5, axis=0, weights=measures, method="inverted_cdf")
    return (
        typical / typical.prod() ** (1 / frame.dim) if typical.max() > 2.5 * typical.min() else same
    )


def _own_lattice(points: Points, frame: Frame, most: int) -> Lattice | None:
    """The lattice of at most so many nodes on which all the points lie, if it fills the box."""
    origin, spacing, counts = points.min(axis=0), [], []
    for column, period in zip((points - origin).T, frame.period, strict=True):
        gaps = np.diff(np.unique(column))
        gaps = gaps[gaps > 1e-5 * column.max()]
        if not len(gaps):
            return None
        length = period or column.max()
        cells = round(length / gaps[gaps < 1.5 * gaps.min()].mean())
        if np.abs((column / length * cells + 0.5) % 1 - 0.5).max() >= SNAP or cells < 2:
            return None
        spacing.append(float(length / cells))
        counts.append(cells + (not period))
    if np.prod(counts) > most or (np.multiply(counts, spacing) < 0.999 * frame.extents).any():
        return None
    periodic = tuple(period > 0 for period in frame.period)
    return Lattice(tuple(origin.tolist()), tuple(spacing), tuple(counts), periodic)


def spanning(frame: Frame, spacing: Float[np.ndarray, " dim"]) -> Lattice:
    """The lattice of about this spacing whose ends lie on the faces of the box."""
    periodic = np.array(frame.period) > 0
    cells = np.maximum(np.rint(frame.extents / spacing - 1e-6), 2).astype(int)
    spacing, counts = frame.extents / cells, cells + ~periodic
    return Lattice(frame.lower, *(tuple(a.tolist()) for a in (spacing, counts, periodic)))


def _regions(
    lattice: Lattice, points: Points, shares: Float[np.ndarray, " point"], dim: int
) -> tuple[tuple[int, ...], ...]:
    """Refine round each node where the points' mean share is nearer the finer cell's measure."""
    regions: list[tuple[int, ...]] = []
    fewest = 0.01 * len(points)
    while len(regions) < DEEPEST and np.prod(lattice.counts, dtype=float) < 2.0**58:
        keys, nodes = np.unique(lattice.nearest(points), return_inverse=True)
        near = find(keys, lattice.around(lattice.indices(keys), cube(lattice.dim)))
        count, total = ((np.bincount(nodes, w)[near] * (near >= 0)).sum(1) for w in (None, shares))
        dense = total < count * (0.65 * lattice.step) ** dim
        kept = dense[nodes]
        if kept.sum() < fewest:
            break
        regions.append(tuple(keys[dense].tolist()))
        points, shares, lattice = points[kept], shares[kept], lattice.finer()
    return tuple(regions)


def _count(scales: Scales, points: Points) -> int:
    """About how many nodes a domain with these points has, on the base and finer."""
    count = len(np.unique(scales.base.nearest(points)))
    for lattice, region in zip(scales.fine, scales.regions, strict=False):
        count += len(children(lattice, np.intersect1d(region, lattice.nearest(points))))
    return count
