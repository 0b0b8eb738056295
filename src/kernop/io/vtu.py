"""A sample as a VTK unstructured grid."""

from dataclasses import replace
from pathlib import Path

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.geometry.simplices import padded
from kernop.io.atomic import PathLike, replacing
from kernop.io.kinds import ending, with_extra


def write_sample(path: PathLike, sample: Sample) -> None:
    """Write a .vtu file atomically. Parameters become field data, and cells become simplices."""
    if ending(Path(path)) != ".vtu":
        raise KernopError(f"{path} does not end in .vtu. Give it that ending.")
    with replacing(path) as temporary:
        temporary.write_bytes(encoded(Path(path), sample))


def encoded(path: Path, sample: Sample) -> bytes:
    fields = {}
    for name, field in sample.fields.items():
        if field.place == "output_points" or field.timed:
            raise KernopError(
                f'{path} holds one frame on one set of points, but "{name}" has frames or lies on '
                "output points. Write it in samples of its own."
            )
        values = field.values[sample.domain.parents] if field.place == "cells" else field.values
        fields[name] = replace(field, values=padded(values) if field.kind == "vector" else values)
    writing = with_extra("meshes.writing", path)
    return writing.encoded(writing.mesh_of(sample.domain), fields, ".vtu", None)
