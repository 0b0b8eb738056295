"""The neighbourhoods of points, and their principal axes."""

import numba
import numpy as np
from jaxtyping import Float, Int

from kernop.geometry.periodic import image_shifts, wrapped
from kernop.geometry.simplices import padded
from kernop.geometry.tree import Tree, build_tree, gather, select


class Neighbourhoods:
    """Nearest neighbours among distinct points, which are numbered in the order `tree.order`."""

    def __init__(
        self, points: Float[np.ndarray, "point dim"], period: Float[np.ndarray, " dim"]
    ) -> None:
        self.tree = build_tree(padded(wrapped(points, period))[:, None], 32)
        self.shifts = padded(image_shifts(period))

    def around(
        self, which: Int[np.ndarray, " query"], count: int
    ) -> tuple[Float[np.ndarray, "query neighbour 3"], Float[np.ndarray, " query"]]:
        """Offsets to the points nearer than neighbour `count`, in units of its distance; and that.

        Points that tie with that neighbour are left out, so the order of points changes nothing.
        Unused rows are zero.
        """
        return _nearest(self.tree, self.shifts, which, count)


def tangent_frames(
    offsets: Float[np.ndarray, "query neighbour 3"],
) -> Float[np.ndarray, "query 3 3"]:
    """Principal axes as columns, the strongest first.

    Near neighbours count most, since they show the least of any curvature. The moments are taken
    about the mean, so that on a crease the frame lies half-way between the two faces.
    """
    squares = np.vecdot(offsets, offsets)[..., None]
    weights = (squares > 0) / (squares + 0.01) ** 2
    total = weights.sum(axis=1, keepdims=True) + weights.max(axis=1, keepdims=True)  # and itself
    sums = weights.mT @ offsets
    moments = (weights * offsets).mT @ offsets - sums.mT @ sums / np.maximum(total, 0.5)
    return np.linalg.eigh(moments)[1][..., ::-1]


@numba.njit(cache=True, nogil=True)
def _nearest(
    tree: Tree, shifts: np.ndarray, which: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    centres = tree.centres
    total = len(centres) * len(shifts)
    offsets, radii = np.zeros((len(which), count, 3), np.float32), np.empty(len(which))
    found, rows = np.empty(len(centres), np.uint64), np.empty((total, 4))
    square = np.inf
    for query in range(len(which)):
        point = which[query]
        # The first guess is the last query's radius, unless points close by promise less.
        first = max(0, min(point - count // 2, len(centres) - count - 1))
        farthest = 0.0
        for other in range(first, min(first + count + 1, len(centres))):
            dx = centres[other, 0] - centres[point, 0]
            dy = centres[other, 1] - centres[point, 1]
            dz = centres[other, 2] - centres[point, 2]
            farthest = max(farthest, dx * dx + dy * dy + dz * dz)
        square = max(min(1.4 * square, 1.001 * farthest), 1e-300)
        while True:
            size = 0
            for image in range(len(shifts)):
                x = centres[point, 0] + shifts[image, 0]
                y = centres[point, 1] + shifts[image, 1]
                z = centres[point, 2] + shifts[image, 2]
                for i in range(gather(tree, x, y, z, square, found)):
                    other = found[i]
                    dx, dy, dz = centres[other, 0] - x, centres[other, 1] - y, centres[other, 2] - z
                    rows[size, 0], rows[size, 1], rows[size, 2] = dx, dy, dz
                    rows[size, 3] = dx * dx + dy * dy + dz * dz
                    size += 1
            if size > count or size == total:
                break
            square *= 2
        rank = min(count, size - 1)
        # Plain literals would compile a second copy of `select`.
        select(rows, np.int64(3), np.int64(0), size, rank)  # type: ignore[arg-type]
        square = rows[rank, 3] * (1.0 if size > count else 1.01)
        radii[query] = np.sqrt(square)
        for i in range(min(count, size)):
            scale = (rows[i, 3] < square * (1 - 1e-5)) / radii[query]
            for axis in range(3):
                offsets[query, i, axis] = rows[i, axis] * scale
    return offsets, radii
