"""Match the values in a Gmsh file to its nodes and elements by their tags.

meshio drops the tags and assigns values by position, which is wrong unless both lists have the same
order, and it refuses values on the cells alone of a mesh that has boundary elements too.
"""

import re
from mmap import mmap
from pathlib import Path
from typing import BinaryIO

import meshio
import numpy as np

from kernop.errors import KernopError

VIEW = re.compile(rb"\n\$(?:Node|Element)Data\s")
Arrays = dict[str, np.ndarray]


def starts(content: mmap, after: int) -> list[int]:
    return [match.start() + 1 for match in VIEW.finditer(content, max(after, 0))]


def read(path: Path, content: mmap, offsets: list[int], mesh: meshio.Mesh) -> tuple[Arrays, Arrays]:
    """Node and element data, NaN where there is none. Of several time steps the last counts."""
    data: dict[bytes, Arrays] = {b"$Node": {}, b"$Element": {}}
    header = re.search(rb"\$MeshFormat\s+(\S+) +(\d) +(\d)", content)
    assert header is not None
    version, sep, size = header[1], "" if int(header[2]) else " ", f"u{int(header[3])}"
    if offsets and version == b"4.0":
        raise KernopError(f"{path} has fields in Gmsh's format 4.0. Save it in 4.1 or 2.2.")
    tags = {}
    with path.open("rb") as file:
        for offset in offsets:
            file.seek(offset)
            kind = file.readline().strip().removesuffix(b"Data")
            name, listed, values = _view(file, sep)
            if kind not in tags:
                file.seek(content.find(b"\n" + kind + b"s", 0) + 1)
                file.readline()
                nodes = kind == b"$Node"
                old = version.startswith(b"2")
                tags[kind] = (
                    _old_tags(file, sep, nodes, mesh)
                    if old
                    else _tags(file, sep, size, nodes, mesh)
                )
            if np.array_equal(tags[kind], listed):
                data[kind][name] = values
                continue
            order = np.argsort(tags[kind])
            rows = order[np.searchsorted(tags[kind], listed, sorter=order)]
            if (tags[kind][rows] != listed).any():
                raise ValueError(name)
            blank = np.full((len(order), values.shape[1]), np.nan)
            data[kind].setdefault(name, blank)[rows] = values
    return data[b"$Node"], data[b"$Element"]


def _view(file: BinaryIO, sep: str) -> tuple[str, np.ndarray, np.ndarray]:
    texts, _, whole = ([file.readline() for _ in range(int(file.readline()))] for _ in range(3))
    name, width, count = texts[0].decode().strip().strip('"'), int(whole[1]), int(whole[2])
    if sep:
        table = np.fromfile(file, count=count * (1 + width), sep=sep).reshape(count, 1 + width)
        tags, values = table[:, 0].astype(np.int64), table[:, 1:]
    else:
        records = np.fromfile(file, [("tag", "i4"), ("values", "f8", (width,))], count)
        tags, values = records["tag"], records["values"].reshape(count, width)
    if b"$End" not in file.read(16):
        raise EOFError
    return name, tags, values


def _tags(file: BinaryIO, sep: str, size: str, nodes: bool, mesh: meshio.Mesh) -> np.ndarray:
    found = []
    for block in range(np.fromfile(file, size, 4, sep)[0]):
        np.fromfile(file, "i4", 3, sep)
        count = int(np.fromfile(file, size, 1, sep)[0])
        width = 1 if nodes else 1 + mesh.cells[block].data.shape[1]
        found.append(np.fromfile(file, size, count * width, sep)[::width])
        np.fromfile(file, "f8", 3 * count * nodes, sep)
    return np.concatenate(found).astype(np.int64)


def _old_tags(file: BinaryIO, sep: str, nodes: bool, mesh: meshio.Mesh) -> np.ndarray:
    count = int(file.readline())
    if sep:
        return np.array([int(file.readline().split(None, 1)[0]) for _ in range(count)])
    if nodes:
        return np.arange(1, count + 1)  # meshio accepts no other order in a binary file
    corners = np.repeat([block.data.shape[1] for block in mesh.cells], list(map(len, mesh.cells)))
    tags: list[int] = []
    while len(tags) < count:
        _, length, labels = np.fromfile(file, "i4", 3)
        width = 1 + labels + corners[len(tags)]
        tags += np.fromfile(file, "i4", length * width)[::width].tolist()
    return np.array(tags)
