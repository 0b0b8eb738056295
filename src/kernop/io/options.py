"""How the arrays of a file are to be understood."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

import numpy as np

from kernop.errors import KernopError
from kernop.geometry.checks import real_array
from kernop.geometry.grid import Layout

SampleAxis = Literal["first", "last"]


@dataclass(frozen=True)
class ReadOptions:
    """Options of `kernop.read`. None leaves an option to the model's file, or else to its default.

    Attributes:
        extent: The grid's box: X0,X1,Y0,Y1,... or one pair for all axes (default 0,1).
        dim: The number of coordinates. On a grid, later axes are channels.
        points: The array of coordinates (default "points").
        output_points: The array of points that the outputs lie on (default "output_points").
        cells: The array of simplices, numbered from 0 (default "cells").
        sample_axis: The axis that counts the samples (default first).
        grid: Grid values lie on nodes with both ends (default), at cell centres, or on nodes
            without the far end.
        period: One period, or one for each axis with 0 for none. A grid spans it and is open.
        scalars: Arrays that hold parameters of each sample, whatever their shape suggests.
    """

    extent: tuple[float, ...] | None = None
    dim: int | None = None
    points: str | None = None
    output_points: str | None = None
    cells: str | None = None
    sample_axis: SampleAxis | None = None
    grid: Layout | None = None
    period: tuple[float, ...] | None = None
    scalars: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name in ("extent", "period"):
            if (value := getattr(self, name)) is not None:
                numbers = real_array(value, f"--{name}")
                object.__setattr__(self, name, tuple(np.ravel(numbers).tolist()))
        if self.scalars is not None:
            names = [self.scalars] if isinstance(self.scalars, str) else self.scalars
            object.__setattr__(self, "scalars", tuple(names))
        for name, choices in [
            ("dim", (1, 2, 3)),
            ("sample_axis", get_args(SampleAxis)),
            ("grid", get_args(Layout)),
        ]:
            if (value := getattr(self, name)) not in (None, *choices):
                raise KernopError(
                    f"{flag(name)} cannot be {value}. Use one of: {', '.join(map(str, choices))}."
                )

    def given(self) -> dict[str, Any]:
        """The options that are set, in the types of JSON."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
            if value is not None
        }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
