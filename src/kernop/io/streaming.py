"""Array files written one sample at a time."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from kernop.io.atomic import PathLike, replacing
from kernop.io.formats import FORMATS, write_arrays

Shapes = Mapping[str, tuple[int, ...]]
Rows = Iterable[Mapping[str, np.ndarray]]


def write_rows(path: PathLike, rows: Rows, count: int, shapes: Shapes) -> None:
    """Write `count` rows of these `shapes` atomically, as float32 arrays with the rows on axis 0.

    HDF5 takes each row as it comes. The other formats hold them all in memory first.
    """
    if FORMATS.get(Path(path).suffix.lower()) != "hdf5":
        write_arrays(path, stacked(rows, count, shapes))
        return
    with (
        replacing(path) as temporary,
        temporary.open("wb+") as stream,
        h5py.File(stream, "w") as file,
    ):
        _fill(
            {k: file.create_dataset(k, (count, *shape), "f4") for k, shape in shapes.items()}, rows
        )


def stacked(rows: Rows, count: int, shapes: Shapes) -> dict[str, np.ndarray]:
    """The same arrays in memory. They are allocated before the first row is asked for."""
    arrays = {name: np.empty((count, *shape), np.float32) for name, shape in shapes.items()}
    _fill(arrays, rows)
    return arrays


def _fill(arrays: Mapping[str, Any], rows: Rows) -> None:
    for i, row in enumerate(rows):
        for name, array in arrays.items():
            array[i] = row[name].astype(np.float32)
