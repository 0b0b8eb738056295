"""The terms of a Green's function, and their sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernop.geometry.frame import Frame
from kernop.nn.green.polynomials import count
from kernop.nn.operator import Case
from kernop.nn.settings import GreenSettings

HIGHEST = {1: 160, 2: 32, 3: 14}  # the degree of the remainder
MOST_IN_REMAINDER = 10**6  # coefficients
LARGE_OFFSET = 30  # in spreads: such a field is not measured from zero


@dataclass(frozen=True)
class GreenPlan:
    """κ(x, y) = Σ_s s(x, y) p_s(x, y) + series in the distance, for a few shapes s.

    Attributes:
        dim: That of the domain that is integrated over.
        walled: Whether that domain has a wall, in which the sources have mirror images.
        degree: The total degree of the smooth term; those of the other terms follow from it.
        series: The length of the series in the distance.
        finest: The degree in each of x and y of the remainder, which only many samples pin down.
        nodes: Above twice as many points, the integral runs over so many strata.
        spacing: The typical one of the training points.
        zeros: The physical zero of each scaled input, then of each output.
    """

    fields: int
    constants: int
    outputs: int
    coordinates: int
    dim: int
    walled: bool
    degree: int
    series: int
    finest: int
    nodes: int
    spacing: float
    zeros: tuple[float, ...]

    @cached_property
    def powers(self) -> list[int]:
        """Of the distance: a kink, a logarithm and, where it can be integrated, a pole."""
        return [1, 0, -1] if self.dim > 1 else [1, 0]

    @cached_property
    def degrees(self) -> list[int]:
        """That of each shape's factor: 1, the powers, the directions, the powers of the image."""
        n, line = self.degree, self.coordinates == 1
        powers = [2 * n // 3, n // 5] if line else [n // 2] * len(self.powers)
        directions = [n // (2 if line else 4)] * self.coordinates
        images = [n - 1, *[n // 2] * len(self.powers)] * self.walled
        return [n, *powers, *directions, *images]

    @cached_property
    def series_lengths(self) -> list[int]:
        """Those with the factor 1, each direction, and products of two; then that of the image."""
        dim, n = self.coordinates, self.series
        if dim == 1:
            return [n, n, n]
        return [n, *[n // 2] * dim, *[n // 4] * (dim * (dim + 1) // 2 - 1), *[n // 2] * self.walled]

    @property
    def size(self) -> int:
        """The coefficients of one output that are fitted together."""
        factors = sum(count(2 * self.coordinates, degree) for degree in self.degrees)
        free = count(self.coordinates, self.free_degree) * (1 + self.constants)
        return self.fields * (factors + sum(self.series_lengths)) + free

    @property
    def free_degree(self) -> int:
        """That of u₀."""
        return self.degree if self.coordinates == 1 else min(2 * self.degree, self.finest // 2)


def plan_green(
    cases: Sequence[Case], frame: Frame, zeros: np.ndarray, size: float, settings: GreenSettings
) -> GreenPlan:
    """The richest plan of at most `size` coefficients that the training points resolve."""
    case, dim = cases[0], frame.dim
    domain, fields, constants = case.domain, case.values.shape[1], len(case.constants)
    outputs, spacing = len(zeros) - fields - constants, float(np.median(domain.spacing))
    along = round(max(len(each) ** (1 / each.dim) for each in (domain, case.targets)))
    finest = min(HIGHEST[dim], 2 * along)
    while finest > 2 and count(dim, finest) ** 2 * fields * outputs > MOST_IN_REMAINDER:
        finest -= 1
    plan = GreenPlan(
        fields, constants, outputs, dim, domain.dim,
        walled=1 < dim == domain.dim and not all(frame.period),
        degree=min(finest, along), series=min(along + 4, 64 if dim == 1 else 24), finest=finest,
        nodes=min(settings.nodes, max(500, 4 * len(domain))), spacing=spacing,
        zeros=tuple((zeros * (abs(zeros) < LARGE_OFFSET)).tolist()),
    )  # fmt: skip
    size = settings.coefficients or size
    while plan.size > size and plan.series > 4:
        lower = plan.degree > 2
        plan = replace(plan, degree=plan.degree - lower, series=plan.series - (not lower))
    return plan
