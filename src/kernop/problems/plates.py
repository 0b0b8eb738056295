"""The unit square with elliptical holes, and random triangulations of it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import Delaunay, KDTree

from kernop.problems.elements import Function, Points

GAP = 0.08  # the least width of material beside a hole
GRADED_WITHIN = 0.3
# No point comes this close to another, in units of the spacing. From 1/√2 on, the circle over each
# boundary edge is empty, so that the Delaunay triangulation contains it.
EXCLUSION = 0.75
DARTS = 8  # for each square of the spacing


@dataclass(frozen=True)
class Hole:
    """The image of the unit disc under x = centre + y @ shape."""

    centre: Float[np.ndarray, " 2"]
    shape: Float[np.ndarray, "2 2"]

    @property
    def radii(self) -> Float[np.ndarray, " 2"]:
        return np.linalg.norm(self.shape, axis=1)

    def level(self, points: Points) -> Float[np.ndarray, "*point"]:
        """0 at the centre and 1 on the rim."""
        disc = (points - self.centre) @ np.linalg.inv(self.shape)
        return np.sqrt(np.vecdot(disc, disc))

    def rim(self, turns: Float[np.ndarray, " point"]) -> Points:
        return (
            self.centre + np.c_[np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)] @ self.shape
        )


@dataclass(frozen=True)
class Plate:
    holes: tuple[Hole, ...]

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """One to three holes, with half axes of 0.06 to 0.16, at any angle."""
        count = int(rng.integers(1, 4))
        while True:
            radii = rng.uniform(0.06, 0.16, (count, 2))
            reach = radii.max(axis=1, keepdims=True)
            centres = rng.uniform(reach + GAP, 1 - reach - GAP, (count, 2))
            gaps = np.linalg.norm(centres[:, None] - centres, axis=2) - reach - reach.T
            if (gaps[np.triu_indices(count, 1)] > GAP).all():
                break
        angles = rng.uniform(0, np.pi, count)
        cos, sin = np.cos(angles), np.sin(angles)
        shapes = radii[..., None] * np.stack([np.c_[cos, sin], np.c_[-sin, cos]], axis=1)
        return cls(tuple(map(Hole, centres, shapes)))

    def clearance(self, points: Points) -> Float[np.ndarray, "*point"]:
        """About the distance to the nearest hole, and negative inside one."""
        return np.min([(hole.level(points) - 1) * hole.radii.min() for hole in self.holes], axis=0)

    def onto_rims(self, points: Points) -> Points:
        """Move the points that lie inside a hole out to its rim."""
        for hole in self.holes:
            level = hole.level(points)[:, None]
            points = np.where(level < 1, hole.centre + (points - hole.centre) / level, points)
        return points

    def mesh(
        self, spacing: float, grading: float, rng: np.random.Generator
    ) -> tuple[Points, Int[np.ndarray, "cell 3"]]:
        """Edges of about `spacing` / √`grading` at the holes and `grading` times that far away."""
        finest = spacing / np.sqrt(grading)

        def size(points: Points) -> np.ndarray:
            return finest * np.interp(self.clearance(points), [0, GRADED_WITHIN], [1, grading])

        along = np.linspace(0, 1, 1025)
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        walls = [
            a + _divided(a + along[:, None] * (b - a), size, 4)[:, None] * (b - a)
            for a, b in pairwise(corners)
        ]
        walls += [hole.rim(_divided(hole.rim(along), size, 10)) for hole in self.holes]

        darts = rng.random((round(DARTS / finest**2), 2))
        darts = darts[rng.random(len(darts)) < (finest / size(darts)) ** 2]
        points = _spread(np.concatenate(walls), darts[self.clearance(darts) > 0], size)
        cells = Delaunay(points).simplices
        return points, cells[self.clearance(points[cells].mean(axis=1)) > 0]


def _divided(curve: Points, size: Function, fewest: int) -> Float[np.ndarray, " point"]:
    """Parameters in [0, 1) that cut a sampled curve into pieces of at most the local size."""
    pieces = np.linalg.norm(np.diff(curve, axis=0), axis=1) / size(curve[1:] / 2 + curve[:-1] / 2)
    passed = np.r_[0, pieces.cumsum()]
    cuts = np.linspace(0, passed[-1], max(fewest, int(np.ceil(passed[-1] - 1e-6))), endpoint=False)
    return np.interp(cuts, passed, np.linspace(0, 1, len(curve)))


def _spread(walls: Points, darts: Points, size: Function) -> Points:
    """The points of the walls, and in turn each dart that is clear of all points before it."""
    points = np.r_[walls, darts]
    tree, radii = KDTree(points), EXCLUSION * size(points)
    clear, kept = np.ones(len(points), bool), []
    for i in range(len(points)):
        if clear[i] or i < len(walls):
            kept.append(i)
            clear[tree.query_ball_point(points[i], radii[i])] = False
    return points[kept]
