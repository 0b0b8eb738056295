"""A sample as a VTK unstructured grid."""

import html
from pathlib import Path
from types import ModuleType

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Field, Sample
from kernop.geometry.tree import padded
from kernop.io.atomic import PathLike, replacing

CELL_TYPES = {1: "VERTEX", 2: "LINE", 3: "TRIANGLE", 4: "TETRA"}  # by the number of corners


def pyvista() -> ModuleType:
    try:
        import pyvista
    except ImportError as error:
        raise KernopError('Mesh files need the mesh extra: pip install "kernop[mesh]"') from error
    return pyvista


def write_sample(path: PathLike, sample: Sample) -> None:
    """Write a .vtu file atomically. Parameters become field data, and vectors get 3 components."""
    if Path(path).suffix.lower() != ".vtu":
        raise KernopError(f"{path} does not end in .vtu. Give it that ending.")
    with replacing(path) as temporary:
        temporary.write_bytes(encoded(sample))


def encoded(sample: Sample) -> bytes:
    """The content of the file. VTK's own file writer does not raise on a full disk."""
    pv, domain = pyvista(), sample.domain
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    cells = np.arange(len(domain))[:, None] if domain.cells is None else domain.cells
    mesh = pv.UnstructuredGrid(
        {pv.CellType[CELL_TYPES[cells.shape[1]]]: cells}, padded(domain.points)
    )
    places = {"points": mesh.point_data, "cells": mesh.cell_data, "sample": mesh.field_data}
    for name, field in sample.fields.items():
        if field.place not in places:
            raise KernopError(
                f'Field "{name}" lies on output points, and a .vtu file has one set of points. '
                "Write it in a sample of its own."
            )
        # VTK puts names into its XML as they are.
        places[field.place].set_array(_columns(field), html.escape(name))
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(mesh)
    writer.SetDataModeToBinary()
    writer.WriteToOutputStringOn()
    writer.Write()
    return writer.GetOutputString().encode()


def _columns(field: Field) -> np.ndarray:
    values = np.atleast_1d(field.values)
    if field.kind == "vector" and not field.timed:
        values = padded(values)
    return values.reshape(len(values), -1) if values.ndim > 2 else values
