"""MATLAB files of any version, with the axes that MATLAB shows, and plain HDF5 named .mat."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import scipy.io

from kernop.errors import KernopError
from kernop.io.formats import hdf5
from kernop.io.formats.hdf5_rows import row_reader
from kernop.io.formats.stored import EMPTY, NOT_AN_ARRAY, Contents, entry, loaded

NUMERIC_CLASSES = (b"double", b"single", b"logical", b"int", b"uint")


def scan(path: Path) -> Contents:
    if not h5py.is_hdf5(path):
        variables = scipy.io.loadmat(path)
        return {name: loaded(value) for name, value in variables.items() if name[:2] != "__"}
    with h5py.File(path) as file:
        if not any("MATLAB_class" in item.attrs for item in file.values()):
            return hdf5.scan(path)
        contents: Contents = {}
        for name, item in file.items():
            if name.startswith("#"):
                continue
            numeric = np.bytes_(item.attrs.get("MATLAB_class", "")).startswith(NUMERIC_CLASSES)
            if not (numeric and isinstance(item, h5py.Dataset)):
                contents[name] = NOT_AN_ARRAY
            elif item.attrs.get("MATLAB_empty"):
                contents[name] = EMPTY
            else:
                readers = partial(_load, path, name), partial(_rows, path, name)
                contents[name] = entry(item.shape[::-1], item.dtype, *readers)
        return contents


def _load(path: Path, name: str) -> np.ndarray:
    """Version 7.3 stores column-major arrays, which HDF5 shows with their axes reversed."""
    return hdf5.load(path, name).T


def _rows(path: Path, name: str, axis: int) -> Callable[[int], np.ndarray]:
    row = row_reader(path, name, -1 - axis)
    return lambda index: row(index).T


def write(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    for name, values in arrays.items():
        if name.startswith("_") or not name.isascii() or values.nbytes >= 2**31:
            raise KernopError(
                f'"{name}" cannot go in a .mat file, which takes arrays below 2 GiB with ASCII '
                "names that do not begin with an underscore. Write .npz or .h5."
            )
    scipy.io.savemat(path, dict(arrays), appendmat=False, oned_as="column")
