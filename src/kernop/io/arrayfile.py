"""One array file, with its geometry told apart from its data and the samples on the first axis."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from kernop.errors import KernopError
from kernop.io.formats import decoding, scan
from kernop.io.formats.stored import Stored, Unusable
from kernop.io.options import ReadOptions, flag

Shape = tuple[int, ...]

# The number of axes that each array of geometry has in one sample.
RANKS = {"points": 2, "output_points": 2, "cells": 2, "weights": 1}


class ArrayFile:
    """`options` are the user's and must fit the file; `kept` ones are a model's and yield to it.

    Attributes:
        names: The name in the file of each role in `RANKS` that it fills.
        geometry: The array of each role, with a first axis of 1 if all samples share it.
        shapes: The shapes of the other arrays of numbers.
        unusable: The remaining entries.
    """

    def __init__(self, path: Path, options: ReadOptions, kept: ReadOptions) -> None:
        self.path = path
        self._contents = scan(path)
        scalars = tuple(dict.fromkeys((kept.scalars or ()) + (options.scalars or ())))
        self.options = replace(replace(kept, **options.given()), scalars=scalars or None)
        self.scalars = set(scalars)
        self.require(options.scalars or ())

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

    def load(self, name: str) -> np.ndarray:
        """The values, as a view with the samples first."""
        return self._samples_first(self._values(name))

    def _values(self, name: str) -> np.ndarray:
        with decoding(self.path):
            return self.stored(name).load()

    def _samples_first(self, values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, -1, 0) if self.options.sample_axis == "last" else values

    def _geometry(self, role: str) -> np.ndarray:
        values, rank = self._values(self.names[role]), RANKS[role]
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
