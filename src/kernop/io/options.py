"""How files are to be understood."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from kernop.errors import KernopError
from kernop.geometry.checks import real_array
from kernop.geometry.grid import Layout

SampleAxis = Literal["first", "last"]
NAME_LISTS = ("scalars", "cell_data", "timed")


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
        cell_data: Names that are both point and cell data in a mesh, to be taken from the cells.
        timed: Fields with a time axis after the sample axis, or in a series of mesh files.
        parameters: A CSV table of parameters with one row for each file. No model keeps it.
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
    cell_data: tuple[str, ...] | None = None
    timed: tuple[str, ...] | None = None
    parameters: Path | None = None

    def __post_init__(self) -> None:
        for name in ("extent", "period"):
            if (value := getattr(self, name)) is not None:
                numbers = real_array(value, f"--{name}")
                object.__setattr__(self, name, tuple(np.ravel(numbers).tolist()))
        for name in NAME_LISTS:
            if (names := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple([names] if isinstance(names, str) else names))
        if self.parameters is not None:
            object.__setattr__(self, "parameters", Path(self.parameters))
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
        """The options that are set and that a model keeps, in the types of JSON."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
            if value is not None and name != "parameters"
        }

    def over(self, kept: "ReadOptions") -> "ReadOptions":
        """These options where they are set, and else those `kept`. Lists of names are joined."""
        lists = {
            name: [*(getattr(kept, name) or ()), *(getattr(self, name) or ())]
            for name in NAME_LISTS
        }
        joined: dict[str, Any] = {
            name: tuple(dict.fromkeys(names)) or None for name, names in lists.items()
        }
        return replace(kept, **(self.given() | joined))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
