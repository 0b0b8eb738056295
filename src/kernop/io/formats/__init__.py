"""One module a format, chosen by the file's ending. Each has `scan` and `write`."""

import importlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np

from kernop.errors import KernopError
from kernop.io.atomic import PathLike, check_writable, replacing
from kernop.io.formats.stored import Contents

FORMATS = {".npz": "npz", ".mat": "matlab", ".h5": "hdf5", ".hdf5": "hdf5", ".pt": "pytorch"}


def scan(path: Path) -> Contents:
    """The names and shapes in a file."""
    with decoding(path):
        return _format(path).scan(path)


def write_arrays(
    path: PathLike, arrays: Mapping[str, np.ndarray], inputs: Iterable[PathLike] = ()
) -> None:
    """Write named arrays atomically, in the format of the ending, never over one of `inputs`."""
    write = _format(Path(path)).write
    with replacing(path, inputs) as temporary:
        write(temporary, arrays)


def check_array_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now a path that `write_arrays` would refuse after long work."""
    check_writable(path, inputs)
    _format(Path(path))


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Give one message for the many exceptions that a damaged file raises in the libraries."""
    try:
        yield
    except (KernopError, MemoryError, ImportError):
        raise
    except PermissionError as error:
        raise KernopError(f"{path} may not be read. Change its permissions.") from error
    except Exception as error:
        raise damaged(path) from error


def damaged(path: Path) -> KernopError:
    if not path.exists():
        return KernopError(f"{path}: no such file. Check the path.")
    return KernopError(
        f"{path} cannot be read: it is empty, cut off, or not a {path.suffix} file. "
        "Write or copy it again."
    )


def _format(path: Path) -> ModuleType:
    if path.suffix.lower() not in FORMATS:
        raise KernopError(
            f"{path} does not have the ending of an array file. "
            f"The formats are {', '.join(FORMATS)}; each holds named arrays."
        )
    return importlib.import_module(f"{__name__}.{FORMATS[path.suffix.lower()]}")
