"""One array file, with its geometry told apart from its data and the samples on the first axis."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kernop.errors import KernopError
from kernop.io.formats import decoding, scan
from kernop.io.formats.stored import Stored, Unusable
from kernop.io.options import ReadOptions, flag
from kernop.io.rows import Rows

Shape = tuple[int, ...]

# The number of axes that each array of geometry has in one sample.
RANKS = {"points": 2, "output_points": 2, "cells": 2, "weights": 1}


class ArrayFile:
    """`options` are the user's and must fit the file; `kept` ones are a model's and yield to it.

    Arrays of more than `room` bytes are read one sample at a time, where the format allows it.

    Attributes:
        names: The name in the file of each role in `RANKS` that it fills.
        geometry: The array of each role, with a first axis of 1 if all samples share it.
        shapes: The shapes of the other arrays of numbers, without a time axis.
        series: Those of them that have a time axis.
        unusable: The remaining entries.
    """

    def __init__(self, path: Path, options: ReadOptions, kept: ReadOptions, room: float) -> None:
        self.path, self.room = path, room
        self._contents = scan(path)
        self.options = options.over(kept)
        self.scalars = set(self.options.scalars or ())
        self.require([*(options.scalars or ()), *(options.timed or ())])

        self.names: dict[str, str] = {}
        for role in RANKS:
            name = getattr(self.options, role, None)
            if name not in (None, role) and getattr(options, role):
                self.require([name], f"{flag(role)}: ")
                if role == "cells" and "points" not in self.names:
                    raise KernopError(f"{path} has cells but no points. Name them with --points.")
            name = name if name in self._contents else role
            if name in self._contents and ("points" in self.names or role.endswith("points")):
                self.names[role] = name
        self.geometry = {role: self._geometry(role) for role in self.names}

        self.shapes: dict[str, Shape] = {}
        self.series: set[str] = set()
        self.unusable: dict[str, Unusable] = {}
        for name, item in self._contents.items():
            if isinstance(item, Unusable):
                self.unusable[name] = item
            elif not item.shape:
                self.unusable[name] = Unusable("is a single number. Give one for each sample.")
            elif name not in self.names.values():
                last = self.options.sample_axis == "last"
                self.shapes[name] = item.shape[-1:] + item.shape[:-1] if last else item.shape

    def __contains__(self, name: str) -> bool:
        return name in self._contents

    def require(self, names: Iterable[str], context: str = "") -> None:
        """Refuse a name that is not that of an array of numbers."""
        for name in names:
            if name not in self._contents:
                raise KernopError(
                    f'{context}{self.path} has no array "{name}". '
                    f"It has {quoted(self._contents) or 'none'}."
                )
            if isinstance(item := self._contents[name], Unusable):
                raise KernopError(f'{context}{self.path}: "{name}" {item.reason}')

    def stored(self, name: str) -> Stored:
        self.require([name])
        item = self._contents[name]
        assert isinstance(item, Stored)
        return item

    def load(self, name: str) -> np.ndarray | Rows:
        """The values with the samples first."""
        return self._rows(name) or self._samples_first(self._values(name))

    def _rows(self, name: str) -> Rows | None:
        stored, axis = self.stored(name), -1 if self.options.sample_axis == "last" else 0
        count = stored.shape[axis]
        if stored.rows is None or count == 1 or stored.nbytes <= max(self.room, 8 * count):
            return None
        with decoding(self.path):
            row = decoding(self.path)(stored.rows(axis))
        return Rows((count, *(stored.shape[:-1] if axis else stored.shape[1:])), row)

    def _values(self, name: str) -> np.ndarray:
        self.room -= self.stored(name).nbytes
        with decoding(self.path):
            return self.stored(name).load()

    def _samples_first(self, values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, -1, 0) if self.options.sample_axis == "last" else values

    def _geometry(self, role: str) -> np.ndarray | Rows:
        name, rank = self.names[role], RANKS[role]
        shape = self.stored(name).shape
        each = len(shape) == rank + 1 and (role != "weights" or 1 not in shape)
        if each and (rows := self._rows(name)):
            return rows
        values = self._values(name)
        # MATLAB has no arrays of one axis: a list of numbers is a row or a column.
        if role == "weights" and values.ndim > 1 and values.shape[-1] == 1:
            values = values[..., 0]
        elif role == "weights" and values.ndim == 2 and len(values) == 1:
            values = values[0]
        elif role.endswith("points") and (
            values.ndim == 1 or values.shape[:-1] == (1,) and values.size > 3  # noqa: RUF021
        ):
            values = values.reshape(-1, 1)
        if values.ndim not in (rank, rank + 1):
            form = {"cells": "cell, corner", "weights": "point"}.get(role, "point, coordinate")
            raise KernopError(
                f'{self.path}: "{self.names[role]}" has shape {values.shape}. '
                f"Give the {role.replace('_', ' ')} the axes ({form}) or (sample, {form})."
            )
        return values[None] if values.ndim == rank else self._samples_first(values)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
