"""The kinds of data file, by their endings, and how large they may be."""

import importlib
from pathlib import Path
from types import ModuleType

from kernop.errors import KernopError
from kernop.io.formats import FORMATS

VTK = (".vtu", ".vtk", ".vtp", ".vts", ".vtr", ".vti")
TABLES = (".csv", ".tsv")
# The module that reads each ending. Its `steps(path)` lists the times in a file.
READERS = {
    **dict.fromkeys([*VTK, ".pvtu", ".stl"], "meshes.vtk"),
    ".ply": "meshes.ply",
    ".pvd": "meshes.pvd",
    ".msh": "meshes.gmsh",
    ".su2": "meshes.su2",
    **dict.fromkeys([".xdmf", ".xmf"], "meshes.xdmf"),
    **dict.fromkeys(TABLES, "tables.points"),
}
SERIES = (".pvd", ".xdmf", ".xmf")
# A folder gives the first of these that it has. The later ones are often parts or notes of them.
PRECEDENCE = [(".pvd",), (".pvtu",), READERS.keys() - TABLES, FORMATS.keys(), TABLES]

MOST_CELLS = 200_000_000
MOST_MESH_BYTES = 32 * 2**30
MOST_TABLE_BYTES = 4 * 2**30


def ending(path: Path) -> str:
    return path.suffix.lower()


def with_extra(module: str, path: Path) -> ModuleType:
    """A module of `kernop.io` that needs the libraries of the mesh extra, to handle `path`."""
    try:
        return importlib.import_module(f"kernop.io.{module}")
    except ModuleNotFoundError as error:
        raise KernopError(
            f"{path}: meshes and tables need {error.name}, which is not installed. "
            'Install it with: pip install "kernop[mesh]"'
        ) from None


def check_bytes(path: Path, most: int) -> None:
    if (size := path.stat().st_size) > most:
        raise KernopError(
            f"{path} has {size / 2**30:.1f} GiB, and the limit is {most / 2**30:.0f} GiB. "
            "Write it coarser, or with fewer fields."
        )


def check_count(path: Path, count: int) -> None:
    if count > MOST_CELLS:
        raise KernopError(
            f"{path} has {count:,} points or cells, and the limit is {MOST_CELLS:,}. "
            "Give a coarser mesh."
        )
