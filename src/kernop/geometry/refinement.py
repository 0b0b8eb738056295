"""The same domain with its points spread differently."""

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array, eye_array, vstack

from kernop.geometry.domain import Domain
from kernop.geometry.lattice import Sampler
from kernop.geometry.periodic import displacements
from kernop.geometry.simplices import cell_corners
from kernop.geometry.sparse import sparse_rows

ROUNDS, MANY_POINTS = 2, 50_000


def unevenly_refined(domain: Domain) -> tuple[Domain, csr_array, Int[np.ndarray, " simplex"]]:
    """With many more points in the half that lies lower along the longest axis.

    Also gives linear interpolation to the new domain's points, of which the old are the first,
    and the cell that each of its simplices lies in.
    """
    axis = int(np.ptp(domain.bounds, axis=0).argmax())
    middle = np.quantile(domain.points[:, axis], 0.5, weights=domain.weights, method="inverted_cdf")
    between = eye_array(len(domain), format="csr")
    parents = domain.parents if domain.cell_count else np.arange(0)
    for _ in range(ROUNDS if len(domain) < MANY_POINTS else 1):
        size, lower = len(domain), domain.points[:, axis] <= middle
        if domain.cells is None:
            domain, groups = _with_midpoints(domain, lower)
        else:
            split = lower[domain.cells].all(axis=1)
            groups = domain.cells[split]
            domain = _with_centroids(domain, split)
            parents = np.r_[parents[~split], np.tile(parents[split], groups.shape[1])]
        means = sparse_rows(np.ones(groups.shape), groups, size).astype(float) / groups.shape[1]
        between = vstack([between, means @ between], format="csr")
    return domain, between, parents


def _with_centroids(mesh: Domain, split: np.ndarray) -> Domain:
    assert mesh.cells is not None
    opened, corners = mesh.cells[split], np.arange(mesh.cells.shape[1])
    centroids = cell_corners(mesh.points, opened, mesh.period).mean(axis=1)
    new = len(mesh) + np.arange(len(opened))[:, None]
    cells = [mesh.cells[~split], *(np.where(corners == corner, new, opened) for corner in corners)]
    return Domain(np.r_[mesh.points, centroids], np.concatenate(cells), period=mesh.period)


def _with_midpoints(cloud: Domain, lower: np.ndarray) -> tuple[Domain, np.ndarray]:
    """Between near neighbours. Each point shares its weight with the new ones beside it."""
    (firsts,) = np.nonzero(lower)
    distances, nearest = Sampler(cloud).nearest(
        cloud.points[firsts], min(len(cloud), 2 * cloud.dim + 1)
    )
    near = (distances > 0) & (distances < 1.2 * cloud.spacing[firsts, None])
    pairs = np.c_[firsts.repeat(near.sum(axis=1)), nearest[near]]
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    starts, ends = cloud.points[pairs.T]
    points = np.r_[cloud.points, starts + displacements(ends, starts, cloud.period) / 2]
    kept = cloud.weights / (1 + np.bincount(pairs.ravel(), minlength=len(cloud)) / 2)
    weights = np.r_[kept, kept[pairs].mean(axis=1)]
    return Domain(points, weights=weights, period=cloud.period, dim=cloud.dim), pairs
