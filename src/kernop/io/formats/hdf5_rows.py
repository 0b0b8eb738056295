"""Read one sample of an HDF5 dataset at a cost that does not grow with the number of samples."""

import itertools
import os
import tempfile
import weakref
from collections.abc import Callable
from math import prod
from pathlib import Path

import h5py
import numpy as np

from kernop.errors import KernopError

TILE_BYTES = 2**24
# Reading a sample unpacks all that share its chunks.
SAMPLES_A_CHUNK = 4


def row_reader(path: Path, name: str, axis: int) -> Callable[[int], np.ndarray]:
    """Entries along the first (0) or last (-1) axis. No HDF5 file stays open between calls."""
    with h5py.File(path) as file:
        dataset = file[name]
        scattered = dataset.chunks[axis] > SAMPLES_A_CHUNK if dataset.chunks else axis != 0
        if scattered and dataset.ndim > 1 and dataset.nbytes > TILE_BYTES:
            try:
                return _Gathered(dataset, axis)
            except _NoRoom as error:
                raise KernopError(
                    f'{path}: "{name}" is not stored sample by sample, and its copy cannot be '
                    f"written in {tempfile.gettempdir()}: {error}. Set TMPDIR to a larger folder."
                ) from None

    def row(index: int) -> np.ndarray:
        with h5py.File(path) as file:
            return file[name][(..., index) if axis else (index, ...)]

    return row


class _NoRoom(Exception):
    pass


class _Gathered:
    """A copy in a nameless temporary file, with the values of each sample side by side."""

    def __init__(self, dataset: h5py.Dataset, axis: int) -> None:
        order = np.roll(range(dataset.ndim), -axis)
        count, *self._shape = (dataset.shape[i] for i in order)
        self._dtype, length = dataset.dtype, self._shape[0]
        line = prod(self._shape[1:]) * self._dtype.itemsize
        self._size = length * line
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

        # A tile is some samples by some lines of each, in whole chunks where those are small.
        chunk = [dataset.chunks[i] for i in order[:2]] if dataset.chunks else [count, 1]
        samples = min(chunk[0], max(1, TILE_BYTES // (chunk[1] * line)))
        lines = chunk[1] * max(1, TILE_BYTES // (samples * chunk[1] * line))
        for first, start in itertools.product(range(0, count, samples), range(0, length, lines)):
            some, part = slice(first, first + samples), slice(start, start + lines)
            tile = dataset[(part, ..., some) if axis else (some, part)].transpose(order)
            for index, values in enumerate(np.ascontiguousarray(tile), first):
                self._write(values, index * self._size + start * line)

    def _write(self, values: np.ndarray, offset: int) -> None:
        try:
            written = os.pwrite(self._file.fileno(), values.data, offset)
        except OSError as error:
            raise _NoRoom(error.strerror) from None
        if written < values.nbytes:
            raise _NoRoom("the disk is full")

    def __call__(self, index: int) -> np.ndarray:
        values = np.empty(self._shape, self._dtype)
        if os.preadv(self._file.fileno(), [values.data], index * self._size) < self._size:
            raise EOFError
        return values
