"""A folder of generated .vtu files, which several processes may fill at once."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.io import vtu
from kernop.io.formats import FORMATS

# The last line of each file says what made it. Any program that rewrites the file drops it.
STAMP = "<!-- kernop generate {} -->\n"
LONGEST_STAMP = 1024


def write_sweep(path: Path, names: Sequence[str], samples: Iterable[Sample], origin: str) -> None:
    """Add the files to the folder once all of them are written.

    Only generated files are replaced, and none of another `origin` is left among the new ones.
    """
    if path.suffix.lower() in (*FORMATS, ".vtu"):
        raise KernopError(
            f"{path} names a file, but this problem has a mesh for each sample. Give a folder."
        )
    vtu.pyvista()
    _check_contents(path, set(names), origin)
    with folder(path), tempfile.TemporaryDirectory(".partial", ".", path) as staging:
        for name, sample in zip(names, samples, strict=True):
            with Path(staging, name).open("wb") as file:
                file.write(vtu.encoded(sample) + STAMP.format(origin).encode())
                file.flush()
                os.fsync(file.fileno())
        _check_contents(path, set(names), origin)
        for name in names:
            Path(staging, name).replace(path / name)


@contextmanager
def folder(path: Path) -> Iterator[None]:
    """Make the folder if it is missing, and then take it away again if it stays empty."""
    if path.exists() and not path.is_dir():
        raise KernopError(f"{path} is a file. Give a folder.")
    created = [each for each in (path, *path.parents) if not each.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for each in created:
                each.rmdir()


def _check_contents(path: Path, names: set[str], origin: str) -> None:
    for file in sorted(path.glob("*.vtu")):
        found = _origin(file)
        if file.name in names and found is None:
            raise KernopError(
                f"{file} exists, and generate did not write it. Move it or give another folder."
            )
        if file.name not in names and found not in (None, origin):
            raise KernopError(
                f"{file} is from another run ({found}), and would stay among the new samples. "
                "Remove that run's files or give another folder."
            )


def _origin(file: Path) -> str | None:
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - LONGEST_STAMP, 0))
        match = re.search(STAMP.format("(.*)") + r"\Z", stream.read().decode("latin-1"))
    return match[1] if match else None
