"""XDMF meshes and time series, through meshio."""

import copy
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pyvista as pv

from kernop.io.formats import damaged, decoding
from kernop.io.kinds import MOST_MESH_BYTES, check_bytes
from kernop.io.meshes.converted import quietly, vtk_grid
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step


def steps(path: Path) -> list[Step]:
    with decoding(path):
        check_bytes(path, MOST_MESH_BYTES)
        root = ElementTree.parse(path).getroot()
        items = root.iterfind(".//DataItem[@Format='HDF']")
        names = {(item.text or "").strip().rsplit(":", 1)[0] for item in items}
        others = tuple(path.parent / name for name in names)
        if missing := [other for other in others if not other.exists()]:
            raise damaged(missing[0])
        # FEniCS writes a series for each function, and meshio sees only the last.
        times: dict[float, list[ElementTree.Element]] = {}
        for grid in root.iterfind("Domain/Grid[@CollectionType='Temporal']/Grid"):
            times.setdefault(float(grid.findall("Time")[0].attrib["Value"]), []).append(grid)
        if not times:
            return [Step(path, partial(_read, path), mesh_snapshot, others=others)]
        series = meshio.xdmf.TimeSeriesReader(path)
    return [
        Step(path, partial(_read_step, path, series, grids), mesh_snapshot, time, others)
        for time, grids in sorted(times.items())
    ]


def _read(path: Path) -> pv.DataSet:
    return _converted(path, quietly(path, partial(meshio.xdmf.read, path)))


def _read_step(
    path: Path, series: meshio.xdmf.TimeSeriesReader, grids: list[ElementTree.Element]
) -> pv.DataSet:
    reader = copy.copy(series)
    reader.hdf5_files, reader.collection = {}, grids
    if grids[0].find("Geometry") is not None and grids[0].find("Topology") is not None:
        reader.mesh_grid = grids[0]
    with decoding(path), reader:
        mesh = meshio.Mesh(*reader.read_points_cells())
        for index in range(len(grids)):
            _, point_data, cell_data = reader.read_data(index)
            mesh.point_data |= point_data
            mesh.cell_data |= cell_data
    return _converted(path, mesh)


def _converted(path: Path, mesh: meshio.Mesh) -> pv.DataSet:
    cell_data = {name: np.concatenate(blocks) for name, blocks in mesh.cell_data.items()}
    return vtk_grid(path, mesh.points, mesh.cells, mesh.point_data, cell_data)
