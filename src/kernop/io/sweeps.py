"""A folder of generated .vtu files, which several processes may fill at once."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.io import vtu
from kernop.io.atomic import replacing, staging
from kernop.io.formats import FORMATS
from kernop.io.kinds import ending, with_extra

# The last line of each file says what made it. Any program that rewrites the file drops it.
STAMP = "<!-- kernop generate {} -->\n"
LONGEST_STAMP = 1024


def write_sweep(path: Path, names: Sequence[str], samples: Iterable[Sample], origin: str) -> None:
    """Add the files to the folder once all of them are written.

    Only generated files are replaced, and none of another `origin` is left among the new ones.
    """
    if ending(path) in (*FORMATS, ".vtu"):
        raise KernopError(
            f"{path} names a file, but this problem has a mesh for each sample. Give a folder."
        )
    with_extra("meshes.writing", path)
    _check_contents(path, set(names), origin)
    with staging(path) as stage:
        for name, sample in zip(names, samples, strict=True):
            with replacing(stage / name) as temporary:
                content = vtu.encoded(path / name, sample)
                temporary.write_bytes(content + STAMP.format(origin).encode())
        _check_contents(path, set(names), origin)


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
