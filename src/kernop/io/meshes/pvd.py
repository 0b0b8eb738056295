"""ParaView's .pvd series: a list of VTK files with their times."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import pyvista as pv

from kernop.errors import KernopError
from kernop.io.formats import decoding
from kernop.io.meshes import vtk
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step


def steps(path: Path) -> list[Step]:
    with decoding(path):
        try:
            entries = pv.PVDReader(path).datasets
        except FileNotFoundError as error:
            raise KernopError(
                f"{path} lists a file that is missing: {error}. Restore it."
            ) from None
    found = []
    for time, group in groupby(entries, key=lambda entry: entry.time):
        files = [path.parent / entry.path for entry in group]
        others = (*files, *(piece for file in files for piece in vtk.pieces(file)))
        found.append(Step(path, partial(_joined, files), mesh_snapshot, time, others))
    return found


def _joined(files: list[Path]) -> pv.DataSet:
    parts = [vtk.read(file) for file in files]
    if len(parts) == 1:
        return parts[0]
    whole = pv.MultiBlock(parts).combine()
    whole.GetFieldData().ShallowCopy(parts[0].GetFieldData())
    return whole


def written_frames(path: Path) -> set[Path]:
    """The files of a series that kernop wrote at this path, if it did."""
    try:
        root = ElementTree.parse(path).getroot()
    except (FileNotFoundError, ElementTree.ParseError):
        return set()
    files = {path.parent / entry.get("file", "") for entry in root.iter("DataSet")}
    return files if root.get("writer") == "kernop" else set()


def write(path: Path, frames: Iterable[tuple[float, str]]) -> None:
    """From the time of each frame and its file, relative to the folder of `path`."""
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1", writer="kernop")
    collection = ElementTree.SubElement(root, "Collection")
    for time, file in frames:
        ElementTree.SubElement(collection, "DataSet", timestep=f"{time:.15g}", part="0", file=file)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
