"""Gmsh meshes, through meshio, with their physical groups as 0/1 fields."""

import io
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path

import meshio
import numpy as np
import pyvista as pv

from kernop.errors import KernopError
from kernop.io.formats import damaged, decoding
from kernop.io.meshes import gmsh_views
from kernop.io.meshes.converted import cell_dimensions, group_fields, quietly, vtk_grid
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step


def steps(path: Path) -> list[Step]:
    return [Step(path, partial(_read, path), mesh_snapshot)]


def _read(path: Path) -> pv.DataSet:
    with (
        decoding(path),
        path.open("rb") as file,
        mmap(file.fileno(), 0, access=ACCESS_READ) as content,
    ):
        later = gmsh_views.starts(content, content.rfind(b"$EndElements"))
        mesh = quietly(path, partial(_bare_mesh, path, later[0] if later else None))
        if not mesh.cells:
            raise damaged(path)
        earlier = mesh.point_data.keys() - {"gmsh:dim_tags"}
        starts = gmsh_views.starts(content, 0) if earlier else later
        point_data, cell_data = gmsh_views.read(path, content, starts, mesh)
    cell_data |= {name: np.concatenate(blocks) for name, blocks in mesh.cell_data.items()}
    dims = cell_dimensions(mesh)
    boundaries, regions = group_fields(mesh, _groups(mesh, dims, cell_data))
    blocks, cell_data = _without_copies(mesh.cells, dims, regions | cell_data, list(regions))
    return vtk_grid(path, mesh.points, blocks, boundaries | point_data, cell_data)


class _Head(io.BufferedReader):
    """A file whose lines end at the position `end`."""

    end = 0

    def readline(self, size: int | None = -1) -> bytes:
        line = super().readline(size)
        return b"" if line.startswith(b"$") and self.tell() > self.end else line


def _bare_mesh(path: Path, end: int | None) -> meshio.Mesh:
    """Without the views that follow `end`, which meshio may refuse."""
    try:
        if end is None:
            return meshio.gmsh.read(path)
        with _Head(io.FileIO(path)) as file:
            file.end = end
            return meshio.gmsh.main.read_buffer(file)
    except ValueError as error:
        if "gmsh:physical" not in str(error):
            raise
        raise KernopError(
            f"{path} has elements in physical groups and others in none, which cannot be read "
            "from format 4. Save it without Mesh.SaveAll, or put every part into a group."
        ) from None


def _groups(
    mesh: meshio.Mesh, dims: np.ndarray, cell_data: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    if (physical := cell_data.get("gmsh:physical")) is None:
        return {}
    names = {(int(tag), int(dim)): name for name, (tag, dim) in mesh.field_data.items()}
    top = dims.max()
    for block, tags in zip(mesh.cells, mesh.cell_data["gmsh:physical"], strict=True):
        for tag in np.unique(tags[np.diff(tags, prepend=0) != 0]).tolist():
            if tag:
                names.setdefault(
                    (tag, block.dim), f"{'region' if block.dim == top else 'boundary'}_{tag}"
                )
    groups: dict[str, np.ndarray] = {}
    for (tag, dim), name in names.items():
        mask = groups.get(name, False) | (physical == tag) & (dims == dim)
        # In format 4 a block may be in several groups, of which "gmsh:physical" has the first.
        if name in mesh.cell_sets:
            inside = [members is not None and len(members) > 0 for members in mesh.cell_sets[name]]
            mask |= np.repeat(inside, list(map(len, mesh.cells)))
        groups[name] = mask
    return groups


def _without_copies(
    blocks: list[meshio.CellBlock],
    dims: np.ndarray,
    cell_data: dict[str, np.ndarray],
    regions: list[str],
) -> tuple[list[meshio.CellBlock], dict[str, np.ndarray]]:
    """Format 2 writes a cell once for each group that it is in."""
    top = dims == dims.max()
    if len(regions) < 2 or "gmsh:geometrical" not in cell_data:
        return blocks, cell_data
    entities = [np.unique(cell_data["gmsh:geometrical"][cell_data[name] > 0]) for name in regions]
    if len(np.unique(np.concatenate(entities))) == sum(map(len, entities)):
        return blocks, cell_data
    width = max(block.data.shape[1] for block in blocks)
    rows = np.concatenate(
        [np.pad(b.data + 1, [(0, 0), (0, width - b.data.shape[1])]) for b in blocks]
    )
    _, firsts, labels = np.unique(np.sort(rows[top]), True, True, axis=0)
    originals = np.arange(len(dims))
    originals[top] = originals[top][firsts[labels]]
    for name in regions:
        np.maximum.at(cell_data[name], originals, cell_data[name])
    kept = originals == np.arange(len(dims))
    masks = np.split(kept, np.cumsum(list(map(len, blocks)))[:-1])
    blocks = [meshio.CellBlock(b.type, b.data[mask]) for b, mask in zip(blocks, masks, strict=True)]
    return blocks, {name: values[kept] for name, values in cell_data.items()}
