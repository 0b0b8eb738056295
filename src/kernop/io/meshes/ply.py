"""PLY surfaces. VTK's reader crashes on a cut-off file, and drops the values at the vertices."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pyvista as pv
from meshio.ply._ply import ply_to_numpy_dtype

from kernop.io.formats import decoding
from kernop.io.kinds import MOST_MESH_BYTES, check_bytes, check_count
from kernop.io.meshes import vtk
from kernop.io.meshes.attach import attach
from kernop.io.meshes.snapshot import mesh_snapshot
from kernop.io.steps import Step

TYPES = {**ply_to_numpy_dtype, "int16": np.int16}
KNOWN_TO_VTK = {"x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "alpha"}


def steps(path: Path) -> list[Step]:
    return [Step(path, partial(_read, path), mesh_snapshot)]


def _read(path: Path) -> pv.DataSet:
    with decoding(path):
        check_bytes(path, MOST_MESH_BYTES)
        header, body = path.read_bytes().split(b"end_header", 1)
        body, start = body.split(b"\n", 1)[1], 0
        lines = body.rstrip().split(b"\n") if b"format ascii" in header else None
        order = ">" if b"format binary_big" in header else "<"
        vertices: np.ndarray = np.zeros(0)
        for element in header.decode("latin-1").split("\nelement ")[1:]:
            (name, number), *rest = map(str.split, element.strip().splitlines())
            count, properties = int(number), [words[1:] for words in rest if words[0] == "property"]
            check_count(path, count)
            types = [
                [np.dtype(TYPES[t]).newbyteorder(order) for t in p[:-1] if t != "list"]
                for p in properties
            ]
            end = _binary_end(body, start, count, types) if lines is None else start + count
            if end > len(body if lines is None else lines) or (
                lines and count and _short(lines[end - 1], types)
            ):
                raise EOFError
            record = [(words[-1], kinds[0]) for words, kinds in zip(properties, types, strict=True)]
            if name == "vertex" and dict(record).keys() - KNOWN_TO_VTK:
                if lines is None:
                    vertices = np.frombuffer(body, record, count, start)
                else:
                    vertices = np.loadtxt(io.BytesIO(b"\n".join(lines[start:end])), record, ndmin=1)
            start = end
    mesh = vtk.read(path)
    for name in vertices.dtype.names or ():
        if name not in KNOWN_TO_VTK and len(vertices) == mesh.n_points:
            attach(mesh.GetPointData(), name, vertices[name])
    return mesh


def _short(line: bytes, types: list[list[np.dtype]]) -> bool:
    """A property has one type, or as a list the types of its length and of its entries."""
    words, used = line.split(), 0
    for kinds in types:
        used += 1 + (int(words[used]) if kinds[1:] else 0)
    return used > len(words)


def _binary_end(body: bytes, start: int, count: int, types: list[list[np.dtype]]) -> int:
    if not any(kinds[1:] for kinds in types):
        return start + count * sum(kinds[0].itemsize for kinds in types)
    end = start
    for index in range(count):
        for first, *entries in types:
            length = int(np.frombuffer(body, first, 1, end)[0]) if entries else 0
            end += first.itemsize + sum(length * entry.itemsize for entry in entries)
        if index == 0 and start + count * (end - start) == len(body):
            return len(body)  # all records are like the first
    return end
