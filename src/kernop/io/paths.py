"""From paths and patterns to files."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from kernop.errors import KernopError
from kernop.io.atomic import PathLike
from kernop.io.kinds import PRECEDENCE, ending


def expand(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files in the order given, with those of each pattern or folder in natural order.

    A shell expands a pattern alphabetically, run_10 before run_2, so an alphabetical list of
    files is put in natural order too.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise KernopError("No data file was given. Name at least one.")
    names = [os.fspath(path) for path in given]
    if _from_a_shell(names):
        names.sort(key=_natural)
    files: list[Path] = []
    for name in names:
        pattern = os.path.expanduser(name)  # noqa: PTH111
        matches = [name] if Path(name).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        if not matches:
            raise KernopError(f"{name}: no such file. Check the path.")
        for match in map(Path, sorted(matches, key=_natural)):
            files += _folder(match) if match.is_dir() else [match]
    return files


def _folder(folder: Path) -> list[Path]:
    files = [path for path in folder.iterdir() if path.name[0] != "." and not path.is_dir()]
    for endings in PRECEDENCE:
        if found := [path for path in files if ending(path) in endings]:
            return sorted(found, key=lambda path: _natural(path.name))
    raise KernopError(
        f"{folder} is a folder without data files. For those in the folders below it, give a "
        f'pattern, as in "{folder / "*" / "*.vtu"}".'
    )


def _from_a_shell(names: list[str]) -> bool:
    """Whether the names are alphabetical, by code point or by a locale that ignores punctuation."""
    letters = [re.sub(r"[\W_]", "", name).lower() for name in names]
    return names == sorted(names) or letters == sorted(letters)


def _natural(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]
