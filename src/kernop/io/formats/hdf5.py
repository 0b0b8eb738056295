"""HDF5 files. A dataset inside a group is named by its path, as in "train/u"."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from kernop.io.formats.hdf5_rows import row_reader
from kernop.io.formats.stored import Contents, entry


def scan(path: Path) -> Contents:
    contents: Contents = {}

    def visit(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            shape = (0,) if item.shape is None else item.shape
            readers = partial(load, path, name), partial(row_reader, path, name)
            contents[name] = entry(shape, item.dtype, *readers)

    with h5py.File(path) as file:
        file.visititems(visit)
    return contents


def load(path: Path, name: str) -> np.ndarray:
    with h5py.File(path) as file:
        return file[name][...]


def write(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    # Through a Python file, a full disk is an OSError and not a failure inside HDF5's clean-up.
    with path.open("wb+") as stream, h5py.File(stream, "w") as file:
        file.update(arrays)
