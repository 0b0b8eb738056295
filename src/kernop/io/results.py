"""Write named arrays on a sample's points or cells into a copy of its mesh or table."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry import Field, Sample
from kernop.io.atomic import replacing
from kernop.io.kinds import TABLES, VTK, ending, with_extra
from kernop.io.part import FileSample
from kernop.io.steps import Step

# The names that fields were given because the file has their own.
Renamed = dict[str, str]
Fields = Mapping[str, Field]


def placed(sample: Sample, fields: Mapping[str, Field | ArrayLike]) -> dict[str, Field]:
    """Each with its place on the sample's targets, which its length gives unless it has one."""
    found = Sample(sample.targets, fields, name=sample.name).fields
    for name, field in found.items():
        if field.place == "sample":
            raise KernopError(
                f'"{name}" has shape {field.values.shape}. Give one row for each point or cell of '
                f"{sample.targets}."
            )
    return found


def check_format(path: Path, source: Path | None) -> None:
    """Refuse an ending whose files cannot hold all of a mesh from `source`, and fields."""
    own = [ending(source)] if source and ending(source) in VTK else []
    if ending(path) not in (choices := dict.fromkeys([*own, ".vtu", ".vtk", *TABLES])):
        raise KernopError(
            f"{path}: a mesh with fields cannot be written with this ending. "
            f"Use one of {', '.join(choices)}, or give a folder."
        )


def write_file(path: Path, sample: Sample, fields: Fields) -> Renamed:
    with replacing(path) as temporary:
        if ending(path) in TABLES:
            return _write_table(temporary, path, sample, fields)
        content, names = mesh_encoder(sample, fields, path)
        temporary.write_bytes(content(fields, None))
    return names


def mesh_encoder(
    sample: Sample, fields: Fields, path: Path
) -> tuple[Callable[[Fields, float | None], bytes], Renamed]:
    """A function from values of these fields and a time to the content of a file."""
    writing, step = with_extra("meshes.writing", path), _first_step(sample)
    copied = step is not None and ending(step.path) not in TABLES
    mesh = step.content() if step and copied else writing.mesh_of(sample.targets)
    given = {} if copied else _on_targets(sample)
    # A rollout begins with the file's own values, so under their name it loses nothing.
    own = {n for n, f in fields.items() if f.timed and n in sample and sample.fields[n].timed}
    own = {name for name in own if sample.fields[name].place == fields[name].place}
    own = {name for name in own if _begins_alike(sample[name], fields[name].values)}
    names = _free_names(fields, {*writing.names_in(mesh), *given} - own)

    def content(values: Fields, time: float | None) -> bytes:
        named = given | {names.get(name, name): field for name, field in values.items()}
        for name, field in named.items():
            if field.place == "cells" and not copied:
                named[name] = replace(field, values=field.values[sample.targets.parents])
        return writing.encoded(mesh, named, ending(path), time)

    return content, names


def _begins_alike(given: np.ndarray, rollout: np.ndarray) -> bool:
    first, start = given[:, 0], rollout[:, 0]
    return first.shape == start.shape and np.allclose(first, start, 0, 1e-6 * np.abs(first).max())


def _first_step(sample: Sample) -> Step | None:
    return sample.steps[0] if isinstance(sample, FileSample) and sample.steps else None


def _on_targets(sample: Sample) -> dict[str, Field]:
    """The first frame of the sample's own fields that lie where its outputs do."""
    own = ("output_points",) if sample.output_domain else ("points", "cells")
    return {
        name: replace(field, place="points") if field.place == "output_points" else field
        for name, field in frame_of(sample.fields, 0).items()
        if field.place in (*own, "sample")
    }


def _free_names(names: Collection[str], taken: Collection[str]) -> Renamed:
    free: Renamed = {}
    for name in names:
        if name in taken:
            choices = chain([f"{name}_predicted"], (f"{name}_predicted_{n}" for n in count(2)))
            free[name] = next(c for c in choices if c not in taken and c not in names)
    return free


def _write_table(temporary: Path, path: Path, sample: Sample, fields: Fields) -> Renamed:
    tables, step = with_extra("tables.points", path), _first_step(sample)
    (place, *more) = {field.place for field in fields.values()} or {"points"}
    if more:
        raise KernopError(f"{path}: a table cannot have rows for both points and cells. Use .vtu.")
    source = step.content() if step and ending(step.path) in TABLES else None
    columns: dict[str, np.ndarray] = {}
    if source is None:
        domain = sample.targets.cell_centres() if place == "cells" else sample.targets
        columns = {n: f.values for n, f in _on_targets(sample).items() if f.place == place}
        prefix = "Points:" if {"x", "y", "z"} & {n.lower() for n in [*columns, *fields]} else ""
        axes = [f"{prefix}{i}" for i in range(3)] if prefix else "xyz"
        columns = dict(zip(axes, domain.points.T, strict=False)) | columns
    taken = {name.casefold() for name in (tables.names_in(source) if source else columns)}
    names = _free_names(fields, taken | {name for name in fields if name.casefold() in taken})
    columns |= {names.get(name, name): field.values for name, field in fields.items()}
    tables.write(temporary, source, columns)
    return names


def frame_of(fields: Fields, index: int) -> dict[str, Field]:
    return {
        name: replace(field, values=field.values[:, index], timed=False) if field.timed else field
        for name, field in fields.items()
    }
