"""A regular grid over a box."""

import functools
import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from jaxtyping import Float

from kernop.errors import KernopError

Layout = Literal["nodes", "cells", "open"]


@dataclass(frozen=True)
class Grid:
    """Evenly spaced points in the box `lower`..`upper`.

    They lie on nodes with both ends ("nodes"), at cell centres ("cells"), or on nodes without the
    far end ("open").
    """

    shape: tuple[int, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    layout: Layout = "nodes"

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        object.__setattr__(self, "lower", tuple(map(float, self.lower)))
        object.__setattr__(self, "upper", tuple(map(float, self.upper)))
        if self.layout not in get_args(Layout):
            raise KernopError(f'"{self.layout}" is no grid layout. Use nodes, cells or open.')
        if not 1 <= len(self.shape) == len(self.lower) == len(self.upper) <= 3:
            raise KernopError(
                f"A grid of shape {self.shape} cannot span {self.lower} to {self.upper}. "
                "Give 1 to 3 axes, and a lower and an upper end for each."
            )
        if not all(
            -math.inf < a < b < math.inf for a, b in zip(self.lower, self.upper, strict=True)
        ):
            raise KernopError(
                f"The grid's box {self.lower} to {self.upper} is empty or not finite. "
                "Give each axis a lower end below its upper end."
            )
        if min(self._intervals) < 1:
            raise KernopError(
                f'A grid of shape {self.shape} and layout "{self.layout}" has an axis too short '
                "to span its box. Drop that axis."
            )

    @property
    def _intervals(self) -> tuple[int, ...]:
        return tuple(n - (self.layout == "nodes") for n in self.shape)

    @property
    def spacing(self) -> Float[np.ndarray, " dim"]:
        return np.subtract(self.upper, self.lower) / self._intervals

    @property
    def axes(self) -> list[Float[np.ndarray, " tick"]]:
        """The coordinates along each axis."""
        shifts = self.spacing * (0.5 if self.layout == "cells" else 0.0)
        return [
            np.linspace(a, b, n, endpoint=self.layout == "nodes") + shift
            for a, b, n, shift in zip(self.lower, self.upper, self.shape, shifts, strict=True)
        ]

    def points(self) -> Float[np.ndarray, "point dim"]:
        """Every point, in C order."""
        ticks = np.meshgrid(*self.axes, indexing="ij", copy=False)
        return np.stack(ticks, axis=-1).reshape(-1, len(self.shape))

    def weights(self) -> Float[np.ndarray, " point"]:
        """The trapezoid rule for "nodes", equal weights otherwise."""
        rules = [np.full(n, step) for n, step in zip(self.shape, self.spacing, strict=True)]
        if self.layout == "nodes":
            for rule in rules:
                rule[[0, -1]] /= 2
        return functools.reduce(np.multiply.outer, rules).ravel()
