"""The VTK formats, STL and PLY, through VTK's readers: pyvista's hide its errors in a log."""

import os
import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pyvista as pv
from vtkmodules import vtkIOXML
from vtkmodules.vtkIOGeometry import vtkSTLReader
from vtkmodules.vtkIOLegacy import vtkDataSetReader
from vtkmodules.vtkIOPLY import vtkPLYReader

from kernop.errors import KernopError
from kernop.io.formats import damaged, decoding
from kernop.io.kinds import MOST_MESH_BYTES, check_bytes, check_count, ending
from kernop.io.meshes.messages import complaints
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step

CLASSES: dict[str, type] = {
    ".vtu": vtkIOXML.vtkXMLUnstructuredGridReader,
    ".vtp": vtkIOXML.vtkXMLPolyDataReader,
    ".vts": vtkIOXML.vtkXMLStructuredGridReader,
    ".vtr": vtkIOXML.vtkXMLRectilinearGridReader,
    ".vti": vtkIOXML.vtkXMLImageDataReader,
    ".pvtu": vtkIOXML.vtkXMLPUnstructuredGridReader,
    ".vtk": vtkDataSetReader,
    ".stl": vtkSTLReader,
    ".ply": vtkPLYReader,
}
COUNTS = re.compile(rb'(?:NumberOf(?:Points|Cells)="|\nPOINTS )(\d+)')
PEEK = 4096
LEGACY_ARRAYS = ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "TCoords", "Fields")


def steps(path: Path) -> list[Step]:
    return [Step(path, partial(read, path), mesh_snapshot, others=pieces(path))]


def pieces(path: Path) -> tuple[Path, ...]:
    if ending(path) != ".pvtu":
        return ()
    with decoding(path):
        found = ElementTree.parse(path).iter("Piece")
        return tuple(path.parent / piece.attrib["Source"] for piece in found)


def read(path: Path) -> pv.DataSet:
    if ending(path) not in CLASSES:
        raise KernopError(f"{path} is no VTK mesh. Use one of {', '.join(CLASSES)}.")
    with decoding(path), complaints() as window:
        check_bytes(path, MOST_MESH_BYTES)
        with path.open("rb") as file:
            head, size = file.read(PEEK), file.seek(0, os.SEEK_END)
            file.seek(max(0, size - PEEK))
            tail = file.read()
        check_count(path, max(map(int, COUNTS.findall(head)), default=0))
        reader = CLASSES[ending(path)]()
        reader.SetFileName(str(path))
        if isinstance(reader, vtkDataSetReader):
            for kind in LEGACY_ARRAYS:
                getattr(reader, f"SetReadAll{kind}")(True)
            # Where text ends inside an array with no white space, VTK silently makes up the rest.
            if b"\nascii" in head.lower() and not tail[-1:].isspace():
                reader.SetBinaryInputString(path.read_bytes() + b"\n", size + 1)  # type: ignore[arg-type]
                reader.ReadFromInputStringOn()
        elif isinstance(reader, vtkSTLReader):
            binary_size = 84 + 50 * int.from_bytes(head[80:84], "little")
            if size < binary_size and b"endsolid" not in tail.lower():
                raise damaged(path)
        reader.Update()
        mesh = pv.wrap(reader.GetOutputDataObject(0))
    # Of a cut-off file VTK returns what it got, with no more than a warning.
    if window.GetOutput() or not isinstance(mesh, pv.DataSet) or not mesh.n_points:
        raise damaged(next((piece for piece in pieces(path) if not piece.exists()), path))
    return mesh
