"""Turn one array file into samples."""

from functools import partial

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Field, Grid
from kernop.geometry.sample import Place
from kernop.io.arrayfile import ArrayFile
from kernop.io.domains import located, sample_domains
from kernop.io.formats.stored import PICKLED
from kernop.io.grids import coarse_grid, placed_grid, subsample
from kernop.io.layout import Layout, Misfit, find_layout, find_time_axes, place_of
from kernop.io.part import FileSample, Part, Request, refusal
from kernop.io.rows import Rows, mapped


def array_part(file: ArrayFile, request: Request) -> Part:
    find_time_axes(file, request.grid)
    skipped = {name: why.reason for name, why in file.unusable.items()}
    wanted = _wanted(file, request, skipped)
    others = [n for n in file.shapes if request.guides is None or n in request.guides]
    layout = find_layout(file, wanted, others)

    places: dict[str, Place] = {}
    named = request.fields is not None
    for name in wanted:
        try:
            places[name] = place_of(file, layout, name, named=named)
        except Misfit as reason:
            skipped[name] = str(reason)
            if named or len(skipped) == len(file.unusable) + len(wanted):
                rest = [other for other in file.shapes if other != name]
                raise refusal(str(file.path), name, str(reason), rest) from None

    grid = _grid(file, layout, request, wanted)
    with located(file.path):
        coarse = grid and coarse_grid(grid, request.stride)
    domains = sample_domains(file, coarse, request.pool)
    timed = {name for name in file.options.timed or () if places.get(name, "sample") != "sample"}

    def arranged(name: str, values: np.ndarray) -> np.ndarray:
        if name in timed:
            frames = values if name in file.series else values[:, None]
            values = np.moveaxis(frames, 1, 1 + len(layout.axes[places[name]]))
        if grid is not None and places[name] == "points":
            values = subsample(values, grid, request.stride)
        return np.ascontiguousarray(values)

    arrays = {}
    for name in places:
        values = file.load(name)
        values = mapped(
            values if len(values) == layout.count else values[0], partial(arranged, name)
        )
        if request.lenient and (flaw := _not_finite(values)):
            skipped[name] = flaw
        else:
            arrays[name] = values

    def load(i: int) -> FileSample:
        geometry = {role: rows[i % len(rows)] for role, rows in file.geometry.items()}
        domain, output_domain = domains(i, geometry)
        fields = {n: Field(rows[i], places[n], timed=n in timed) for n, rows in arrays.items()}
        label = f"{file.path}, sample {i}"
        sample = FileSample(domain, fields, output_domain=output_domain, name=label)
        sample.path, sample.skipped = file.path, skipped
        sample.geometry = {file.names[role]: array for role, array in geometry.items()}
        return sample

    in_file = any(isinstance(rows, Rows) for rows in [*arrays.values(), *file.geometry.values()])
    getter = load if in_file else [load(i) for i in range(layout.count)].__getitem__
    return Part(file.path, file.path.stem, layout.count, getter, (file.path,))


def _wanted(file: ArrayFile, request: Request, skipped: dict[str, str]) -> list[str]:
    if request.fields is None:
        file.require([name for name, why in file.unusable.items() if why is PICKLED])
        return list(file.shapes)
    wanted = list(dict.fromkeys([*request.fields, *(n for n in request.optional if n in file)]))
    file.require(wanted)
    for name in wanted:
        if name not in file.shapes:
            why = skipped.get(name, "is geometry, which every model sees. Leave it out.")
            raise refusal(str(file.path), name, why, list(file.shapes))
    return wanted


def _not_finite(values: np.ndarray | Rows) -> str:
    bad = [i for i, sample in enumerate(values) if not np.isfinite(sample).all()]
    if not bad:
        return ""
    return f"has values that are not finite in {len(bad)} of the samples, first in sample {bad[0]}."


def _grid(file: ArrayFile, layout: Layout, request: Request, wanted: list[str]) -> Grid | None:
    if layout.grid:
        with located(file.path):
            return placed_grid(layout.grid, file.options)
    if file.geometry and ("points" in file.geometry or request.grid is None):
        if request.stride != 1:
            raise KernopError(f"{file.path} has points, and --stride is for grids. Leave it out.")
        return None
    fields = [name for name in wanted if name not in file.scalars and file.shapes[name][1:]]
    if request.grid is None or (fields and not file.geometry):
        shapes = ", ".join(f'"{name}" {file.stored(name).shape}' for name in file.shapes)
        grid = f"a grid in {file.options.dim}D" if file.options.dim else "a grid"
        raise KernopError(
            f'{file.path} has neither "points" nor fields on {grid} (its arrays of numbers: '
            f"{shapes or 'none'}). Add the coordinates, or name them with --points."
        )
    with located(file.path):
        moved = file.options.extent or file.options.period or file.options.grid
        return placed_grid(request.grid.shape, file.options) if moved else request.grid
