"""The functions of a pair of points that no polynomial follows. Lengths are in frame sizes."""

import itertools
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from kernop.geometry.frame import Frame
from kernop.nn.green.plan import GreenPlan

Pairs = Float[Tensor, "target source"]


class Places(NamedTuple):
    points: Float[Tensor, "point dim"]
    polynomials: Float[Tensor, "point function"]
    walls: Float[Tensor, " point"]  # the distance to the wall

    def part(self, which: slice | Tensor) -> "Places":
        return Places(*(each[which] for each in self))


class Series(NamedTuple):
    """factor · Tₙ(2 · distance − 1), for n from 1 on."""

    factor: Tensor
    distance: Tensor

    def terms(self, count: int) -> Float[Tensor, " term *pair"]:
        terms, doubled = self.distance.new_empty(count, *self.distance.shape), 4 * self.distance - 2
        before, now = self.factor * doubled / 2, self.factor  # the recurrence starts at T₋₁ = T₁
        for term in terms:
            before, now = now, torch.mul(doubled, now, out=term).sub_(before)
        return terms

    def summed(self, table: Float[Tensor, "tick number"]) -> Float[Tensor, "*pair number"]:
        """From the sum's values at even distances, which costs far less than the terms."""
        place = self.distance.flatten() * ((len(table) - 1) * (1 - 1e-15))
        below = place.long()
        values = table.index_select(0, below).lerp_(
            table[1:].index_select(0, below), (place - below)[:, None]
        )
        return values.unflatten(0, self.distance.shape).mul_(self.factor[..., None])


def softened(squares: Tensor, radii: Tensor, power: int, dim: int) -> Tensor:
    """r^power, or log r for power 0, with the ball r < radius replaced by a quartic.

    The quartic meets it smoothly and has the same integral over the ball, so a plain quadrature
    rule integrates the singularity well if the ball holds a few points.
    """
    s = (1 - squares / radii**2).clamp_min(0)
    core = s * ((power - 2) * (dim + 4) / (8 * (dim + power)) * s - 0.5)
    outside = torch.maximum(squares, radii**2)
    return outside ** (power / 2) * (1 + power * core) if power else outside.log() / 2 + core


def shapes(
    frame: Frame, plan: GreenPlan, targets: Places, sources: Places, radii: Tensor
) -> tuple[list[Pairs], list[Series]]:
    """Those of `plan.degrees` but the first, and those of `plan.series_lengths`."""
    offsets, squares = [], targets.points.new_zeros(())
    for x, y, period in zip(targets.points.T, sources.points.T, frame.period, strict=True):
        offset = chord = (x[:, None] - y) / frame.size
        if period:  # as if the axis were bent into a circle
            radius = period / frame.size / (2 * torch.pi)
            offset, chord = (
                radius * (offset / radius).sin(),
                2 * radius * (offset / radius / 2).sin(),
            )
        offsets.append(offset)
        squares = squares + chord**2
    powers = [softened(squares, radii, power, plan.dim) for power in plan.powers]
    directions = [offset / powers[0] for offset in offsets]
    products = [a * b for a, b in itertools.combinations_with_replacement(directions, 2)][1:]
    factors = [powers[0], *directions, *products]
    images = []
    if plan.walled:  # the distance to the source's mirror image, if the wall were flat
        depths = 4 * targets.walls[:, None] * sources.walls
        mirrored = [softened(squares + depths, radii, power, plan.dim) for power in plan.powers]
        images = [depths, *(a - b for a, b in zip(powers, mirrored, strict=True))]

    sides = [
        p / torch.pi if p else side for p, side in zip(frame.period, frame.extents, strict=True)
    ]
    diameter = sum(side**2 for side in sides) ** 0.5 / frame.size
    distances = [powers[0] / diameter] * len(factors)
    if plan.walled:
        factors, distances = [*factors, images[2]], [*distances, powers[0] / mirrored[0]]
    elif frame.dim == 1:  # the image in either end lies at a distance that follows from x + y
        middles = (targets.points + sources.points.T) / 2 - frame.lower[0]
        factors.append(squares.new_ones(()) * (not frame.period[0]))
        distances.append((middles / frame.size).clamp_min(0))
    series = [Series(f, d.clamp_max(1)) for f, d in zip(factors, distances, strict=True)]
    return [*powers, *directions, *images], series
