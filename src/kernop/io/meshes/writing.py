"""Add arrays to a VTK data set, and encode it as a file."""

import html
from collections.abc import Mapping

import numpy as np
import pyvista as pv
from vtkmodules import vtkIOXML
from vtkmodules.vtkCommonDataModel import vtkFieldData
from vtkmodules.vtkIOLegacy import vtkDataSetWriter

from kernop.geometry import Domain, Field
from kernop.geometry.simplices import padded
from kernop.io.meshes.attach import attach
from kernop.io.meshes.cells import SIMPLEX, top_cells
from kernop.io.meshes.messages import complaints


def mesh_of(domain: Domain) -> pv.UnstructuredGrid:
    """A grid's boxes, a mesh's simplices, or a vertex for each bare point."""
    points, kind, cells = padded(domain.points), pv.CellType.VERTEX, np.arange(len(domain))[:, None]
    if domain.cells is not None:
        kind, cells = SIMPLEX[domain.dim], domain.cells
    elif domain.grid is not None and min(shape := domain.grid.shape) > 1:
        numbers = cells.reshape(shape)
        steps = np.cumprod([1, *shape[:0:-1]])[::-1]
        corners = np.array(list(np.ndindex((2,) * domain.dim)))[:, ::-1] @ steps
        kind = (pv.CellType.LINE, pv.CellType.PIXEL, pv.CellType.VOXEL)[domain.dim - 1]
        cells = numbers[(slice(-1),) * domain.dim].reshape(-1, 1) + corners
    return pv.UnstructuredGrid({kind: cells}, points)


def names_in(mesh: pv.DataSet) -> set[str]:
    return {data.GetArrayName(i) for data in _data(mesh) for i in range(data.GetNumberOfArrays())}


def encoded(
    mesh: pv.DataSet, fields: Mapping[str, Field], ending: str, time: float | None
) -> bytes:
    """The content of a file. VTK's own file writers do not raise on a full disk."""
    mesh = mesh.cast_to_unstructured_grid() if ending == ".vtu" else mesh
    mesh = mesh.copy(deep=ending != ".vtk" and any(_special(n) for n in names_in(mesh)))
    _, rows = top_cells(mesh)
    for name, field in fields.items():
        values = field.values
        if field.place == "sample":
            attach(mesh.GetFieldData(), name, np.atleast_1d(values))
            continue
        if field.place == "cells" and rows is not None:
            values = np.full((mesh.n_cells, *values.shape[1:]), np.nan, values.dtype)
            values[rows] = field.values
        data = mesh.GetCellData() if field.place == "cells" else mesh.GetPointData()
        attach(data, name, values)
        if field.kind == "vector" and values.shape[1:] == (3,) and data.GetVectors() is None:
            data.SetActiveVectors(name)
        if field.kind == "tensor" and values.shape[1:] == (3, 3) and data.GetTensors() is None:
            data.SetActiveTensors(name)
    if time is not None and mesh.GetFieldData().HasArray("TimeValue"):
        attach(mesh.GetFieldData(), "TimeValue", np.array([time]))

    if ending == ".vtk":
        writer = vtkDataSetWriter()
        writer.SetFileTypeToBinary()
    else:
        writer = getattr(vtkIOXML, f"vtkXML{mesh.GetClassName().removeprefix('vtk')}Writer")()
        writer.SetDataModeToBinary()
        writer.SetHeaderTypeToUInt64()
        # VTK puts names into its XML as they are.
        for data in _data(mesh):
            for array in map(data.GetAbstractArray, range(data.GetNumberOfArrays())):
                if _special(array.GetName()):
                    array.SetName(html.escape(array.GetName()))
    writer.SetInputData(mesh)
    writer.WriteToOutputStringOn()
    with complaints() as window:
        if not writer.Write():
            raise OSError(window.GetOutput().strip())
    content = writer.GetOutputStdString() if ending == ".vtk" else writer.GetOutputString()
    return content.encode() if isinstance(content, str) else content


def _data(mesh: pv.DataSet) -> list[vtkFieldData]:
    return [mesh.GetPointData(), mesh.GetCellData(), mesh.GetFieldData()]


def _special(name: str | None) -> bool:
    return html.escape(name or "") != (name or "")
