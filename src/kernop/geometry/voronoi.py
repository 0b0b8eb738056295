"""The Voronoi cells of bare points, from as many neighbours as each one needs."""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kernop.geometry.nearest import Neighbourhoods, tangent_frames
from kernop.geometry.rays import cast_rays, fan
from kernop.geometry.tree import in_chunks

NEIGHBOURS = {1: 12, 2: 16, 3: 32}  # multiples of 4, as `cast_rays` needs
GROWTH = 3  # of the number of neighbours, each time that they leave a cell in doubt
FINENESS = (1, 2, 4, 8, 8, 8)  # of the fan in each round: the cells that remain are slender


class Cells(NamedTuple):
    measures: Float[np.ndarray, " point"]
    spacings: Float[np.ndarray, " point"]  # the side of a cube with as long a diagonal
    scales: Float[np.ndarray, " point"]  # the radius of the first neighbourhood that is not thin


def voronoi_cells(
    neighbourhoods: Neighbourhoods, dim: int, period: Float[np.ndarray, " axis"]
) -> Cells:
    """The cells in the caller's order; on the tangent spaces if `dim` is less than the axes."""
    tree, embedded = neighbourhoods.tree, dim < len(period)
    # The domain ends at the bounding box, along the axes where that means something.
    box = np.array([[-1e300] * 3, [1e300] * 3])
    bounded = np.flatnonzero((period == 0) & (not embedded))
    box[:, bounded] = tree.boxes[1].reshape(2, 3)[:, bounded]
    boxed = len(bounded) > 0 and _reaches_corners(neighbourhoods, dim)
    table = np.zeros((len(tree.order), 3))

    def refine(which: np.ndarray, count: int, rays: np.ndarray) -> np.ndarray:
        def work(part: slice) -> np.ndarray:
            offsets, radii = neighbourhoods.around(which[part], count)
            if embedded:
                offsets = _flattened(offsets, dim)
            gaps = np.abs(box - tree.centres.take(which[part], axis=0)[:, None])
            return cast_rays(offsets, radii, gaps, boxed, rays, dim, which[part], table)

        return which[np.concatenate(in_chunks(work, len(which), 2**17 // count))]

    doubtful = np.arange(len(table))
    for step, fineness in enumerate(FINENESS):
        count = NEIGHBOURS[dim] * GROWTH**step
        doubtful = refine(doubtful, count, fan(dim, fineness))
        if len(doubtful) == 0 or count >= len(table):
            break
    ranks = np.empty_like(tree.order)
    ranks[tree.order] = np.arange(len(ranks))
    powers, reaches, scales = table.take(ranks, axis=0).T
    ball = (2, np.pi, 4 * np.pi / 3)[dim - 1]
    return Cells(ball * powers, 2 / np.sqrt(dim) * reaches, np.abs(scales))


def _reaches_corners(neighbourhoods: Neighbourhoods, dim: int) -> bool:
    """Whether each corner of the bounding box has a point close by, so its faces are walls."""
    tree = neighbourhoods.tree
    sides = [(tree.centres[:, i] - tree.boxes[1, [i, i + 3], None]) ** 2 for i in range(dim)]
    corners = (sum(squares[1:], squares[0]) for squares in itertools.product(*sides))
    nearest, squares = zip(*((corner.argmin(), corner.min()) for corner in corners), strict=True)
    gaps = np.sqrt(squares) / neighbourhoods.around(np.array(nearest), NEIGHBOURS[dim])[1]
    return bool(gaps.mean() < 0.49 and gaps.max() < 0.91)


def _flattened(
    offsets: Float[np.ndarray, "query neighbour 3"], dim: int
) -> Float[np.ndarray, "query neighbour 3"]:
    """Offsets turned into the tangent space at full length. Steep ones lie on another sheet."""
    flat = offsets @ tangent_frames(offsets)
    flat[..., dim:] = 0
    full, kept = np.vecdot(offsets, offsets), np.vecdot(flat, flat)
    stretch = np.divide(full, kept, np.zeros_like(full), where=kept > 0.3 * full)
    return flat * np.sqrt(stretch)[..., None]
