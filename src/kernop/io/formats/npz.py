"""NumPy's .npz archives."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from kernop.io.formats.stored import NOT_AN_ARRAY, PICKLED, Contents, entry


def scan(path: Path) -> Contents:
    contents: Contents = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            if not member.endswith(".npy"):
                contents[member] = NOT_AN_ARRAY
                continue
            with archive.open(member) as file:
                short = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
                shape, _, dtype = header(file)
            contents[member.removesuffix(".npy")] = (
                PICKLED if dtype.hasobject else entry(shape, dtype, partial(_load, path, member))
            )
    return contents


def _load(path: Path, member: str) -> np.ndarray:
    with ZipFile(path) as archive, archive.open(member) as file:
        return npy.read_array(file, allow_pickle=False)


def write(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    # numpy.savez takes the names as keywords, so it cannot store an array named "file".
    with ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, values, allow_pickle=False)
