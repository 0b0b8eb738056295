"""The points, cells and fields of a VTK data set, as arrays."""

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_BIT
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkFieldData

from kernop.geometry import Field
from kernop.geometry.sample import Kind, Place
from kernop.io.formats.stored import EMPTY, NOT_AN_ARRAY
from kernop.io.kinds import check_count
from kernop.io.meshes.cells import MeshCells, top_cells
from kernop.io.steps import Snapshot, Step

# VTK stores a symmetric tensor as xx, yy, zz, xy, yz, xz.
SYMMETRIC = [0, 3, 5, 3, 1, 4, 5, 4, 2]


def mesh_snapshot(mesh: pv.DataSet, step: Step) -> Snapshot:
    check_count(step.path, max(mesh.GetNumberOfPoints(), mesh.GetNumberOfCells()))
    dim, rows = top_cells(mesh)
    explicit = isinstance(mesh, pv.UnstructuredGrid | pv.PolyData)
    points = vtk_to_numpy(mesh.GetPoints().GetData()) if explicit else np.asarray(mesh.points)
    snapshot = Snapshot(points, MeshCells(mesh, dim, rows, step.label) if dim else None, {})
    groups: list[tuple[Place, vtkFieldData, int | None]] = [
        ("points", mesh.GetPointData(), len(points)),
        ("cells", mesh.GetCellData(), mesh.GetNumberOfCells()),
        ("sample", mesh.GetFieldData(), None),
    ]
    for place, data, count in groups:
        fields = snapshot.fields[place] = {}
        for index in range(data.GetNumberOfArrays()):
            name, array = data.GetArrayName(index), data.GetArray(index)
            if not name or name.startswith(("vtkGhostType", "_PYVISTA")):
                continue
            if array is None or not array.GetNumberOfValues():
                snapshot.skipped[name] = (NOT_AN_ARRAY if array is None else EMPTY).reason
            elif count not in (None, array.GetNumberOfTuples()):
                snapshot.skipped[name] = f"does not have one value for each of the {count} {place}."
            elif place == "cells" and not dim:
                snapshot.skipped[name] = "lies on cells without extent. Write it as point data."
            else:
                bits = array.GetDataType() == VTK_BIT
                values = pv.convert_array(array) if bits else vtk_to_numpy(array)
                values = values if place != "cells" or rows is None else values[rows]
                fields[name] = _field(values, place, _declared(data, index))
    return snapshot


def _declared(data: vtkFieldData, index: int) -> Kind | None:
    if not isinstance(data, vtkDataSetAttributes):
        return None
    kinds: dict[int, Kind] = {
        data.VECTORS: "vector",
        data.NORMALS: "vector",
        data.TENSORS: "tensor",
    }
    return kinds.get(data.IsArrayAnAttribute(index))


def _field(values: np.ndarray, place: Place, kind: Kind | None) -> Field:
    if place == "sample":
        return Field(values[0, ...] if len(values) == 1 else values, place)
    if kind == "tensor" and values.shape[1:] == (6,):
        values = values[:, SYMMETRIC]
    return Field(values.reshape(-1, 3, 3) if values.shape[1:] == (9,) else values, place, kind)
