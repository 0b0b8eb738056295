"""Lay predictions out as an array file that reads like the data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Dataset, Field, Sample
from kernop.io.arrayfile import ArrayFile
from kernop.io.formats import FORMATS
from kernop.io.kinds import ending
from kernop.io.options import ReadOptions, SampleAxis
from kernop.io.part import FileSample, Request
from kernop.io.reading import HELD_BYTES, Reading, read_files
from kernop.io.results import placed
from kernop.io.samples import array_part


def read_queries(path: Path, data: Reading) -> Sequence[FileSample]:
    """For each sample of `data`, a sample without fields on the points of this file."""
    kept = ReadOptions(dim=data.options.dim, sample_axis=data.options.sample_axis)
    if ending(path) in FORMATS:
        file = ArrayFile(path, ReadOptions(), kept, HELD_BYTES)
        file.require(["points"], "--at: ")
        file.geometry.pop("output_points", None)
        part = array_part(file, Request(fields=(), guides=()))
        count, load = part.count, part.load
    else:
        queries = read_files(path, kept, ()).samples
        count, load = len(queries), queries.__getitem__
    if count not in (1, len(data.samples)):
        raise KernopError(
            f"{path} has points for {count} samples, but the data have {len(data.samples)}. "
            "Give one set of points for each sample, or one for all."
        )
    return cast(Sequence[FileSample], Dataset.lazy(len(data.samples), lambda i: load(i % count)))


def check_stackable(samples: Sequence[Sample]) -> None:
    """Refuse samples whose predictions cannot share one array."""

    def form(sample: Sample) -> object:
        return sample.targets.grid, {name: a.shape for name, a in _geometry(sample, True).items()}

    first = form(samples[0])
    for sample in samples:
        if form(sample) != first:
            raise KernopError(
                f"{sample.name} differs from {samples[0].name} in its grid or its number of "
                "points, so one array file cannot hold both. Give a folder, or predict for one "
                "file at a time."
            )


def prediction_arrays(
    samples: Sequence[Sample],
    predictions: Sequence[Mapping[str, Field | np.ndarray]],
    sample_axis: SampleAxis | None = None,
) -> dict[str, np.ndarray]:
    """Each output on the targets of `samples`, and their geometry under its names in the file."""
    check_stackable(samples)
    axis, grid = -1 if sample_axis == "last" else 0, samples[0].targets.grid
    fields = [placed(*pair) for pair in zip(samples, predictions, strict=True)]
    on_cells = any(field.place == "cells" for field in fields[0].values())
    geometries, arrays = [_geometry(sample, on_cells) for sample in samples], {}
    for name, first in geometries[0].items():
        each = [geometry[name] for geometry in geometries]
        shared = all(other is first or np.array_equal(first, other) for other in each)
        array = first if shared else np.stack(each, axis)
        arrays[name] = array.astype(array.dtype.newbyteorder("="), copy=False)

    def laid_out(field: Field) -> np.ndarray:
        axes = grid.shape if grid else field.values.shape[:1]
        values = field.values.reshape(*axes, *field.values.shape[1:])
        return np.moveaxis(values, len(axes), 0) if field.timed else values

    for name in fields[0]:
        arrays[name] = np.stack([laid_out(each[name]) for each in fields], axis)
    return arrays


def _geometry(sample: Sample, on_cells: bool) -> Mapping[str, np.ndarray]:
    """An array file's cells are simplices. Others leave their weights, and their centres."""
    if isinstance(sample, FileSample) and sample.geometry is not None:
        return sample.geometry
    domain = sample.targets
    geometry = {} if domain.grid else {"points": domain.points}
    if domain.cells is None:
        return geometry
    if len(domain.cells) == domain.cell_count:
        return geometry | {"cells": domain.cells}
    centres = {"output_points": domain.cell_centres().points} if on_cells else {}
    return geometry | {"weights": domain.weights} | centres
