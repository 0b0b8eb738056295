"""SU2 meshes, through meshio."""

import re
from functools import partial
from pathlib import Path

import meshio
import numpy as np
import pyvista as pv

from kernop.io.formats import damaged
from kernop.io.meshes.converted import cell_dimensions, group_fields, quietly, vtk_grid
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step

KEYWORDS = re.compile(rb"\n\s*(NELEM|NMARK|MARKER_TAG|MARKER_ELEMS)= *([^%\r\n]*)")


def steps(path: Path) -> list[Step]:
    return [Step(path, partial(_read, path), mesh_snapshot)]


def _read(path: Path) -> pv.DataSet:
    mesh = quietly(path, partial(meshio.su2.read, path))
    # meshio numbers the markers and drops their names, and does not miss lines that are cut off.
    found: dict[bytes, list[bytes]] = {}
    for key, value in KEYWORDS.findall(path.read_bytes()):
        found.setdefault(key, []).append(value.strip())
    tags = np.concatenate([np.zeros(0, int), *mesh.cell_data["su2:tag"]])
    sizes = [*found.get(b"NELEM", []), *found.get(b"MARKER_ELEMS", [])]
    if len(tags) != sum(map(int, sizes)) or len(sizes) != 1 + sum(
        map(int, found.get(b"NMARK", []))
    ):
        raise damaged(path)
    lower = cell_dimensions(mesh) < mesh.points.shape[1]
    groups, tag = {}, 0
    for name in found.get(b"MARKER_TAG", []):
        tag = int(name) if name.isdigit() else tag + 1
        groups[name.decode(errors="replace")] = lower & (tags == tag)
    markers, _ = group_fields(mesh, groups)
    return vtk_grid(path, mesh.points, mesh.cells, markers, {"su2:tag": tags})
