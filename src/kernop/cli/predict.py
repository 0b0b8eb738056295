from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from kernop import learn
from kernop.cli.flags import Data, Device, ModelFile, Output, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say
from kernop.errors import KernopError
from kernop.geometry import Field, Sample
from kernop.geometry.sample import Place
from kernop.io.destination import Destination
from kernop.io.paths import expand
from kernop.io.predictions import read_queries
from kernop.io.reading import read_files

POINTS_AT_ONCE = 2**18
Arrays = dict[str, np.ndarray]


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output,
    at: Path | None = None,
    form: Annotated[str | None, Parameter(name="--format")] = None,
    steps: int | None = None,
    interval: float | None = None,
    device: Device = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Write a model's predictions for new inputs.

    Args:
        output: A copy of the mesh (.vtu, .vtk), a series (.pvd), a table (.csv), an array file
            (.npz, .mat, .h5, .pt), or a folder for one file for each input.
        at: A mesh, a table or an array file whose points take the place of the data's own.
        form: The ending of the files in a folder, if not that of the inputs.
        steps: For a model that evolves fields: write the first frame and so many more.
        interval: For a calibrated model: add NAME_lower and NAME_upper, between which a whole field
            lies with this chance, as in 0.9.
    """
    from kernop.learn.conformal import band_rank, half_widths  # not for --help: it needs torch

    destination = Destination(output, [model, *expand(data), *(expand(at) if at else [])], form)
    if steps is not None and (steps < 1 or at):
        raise KernopError(
            "--steps takes 1 or more, and gives frames on the data's own points, not --at others."
        )
    surrogate = learn.load(model, device)
    if steps and not surrogate.config.evolve:
        raise KernopError(
            f"{model} takes no steps in time. Leave --steps out, or train with --evolve."
        )
    if interval is not None:
        band_rank(surrogate, interval)
    suffixes = [""] if interval is None else ["", "_lower", "_upper"]
    names = [name + suffix for name in surrogate.outputs for suffix in suffixes]
    if len(set(names)) < len(names):
        raise KernopError(
            f"An edge of a band would take the name of an output: {', '.join(names)}. "
            "Leave --interval out, or train with other names."
        )
    read = read_files(data, read_options(reading), surrogate.inputs, stride=stride, like=surrogate)
    targets = read_queries(at, read) if at else read.samples

    evolve = set(surrogate.config.evolve)
    timed = evolve if steps else (set(read.options.timed or ()) & set(surrogate.outputs)) - evolve

    def fields(arrays: Arrays, target: Sample, whole: Arrays | None = None) -> dict[str, Field]:
        reach = {} if interval is None else half_widths(surrogate, whole or arrays, interval)
        found = {}
        for spec in surrogate.description.outputs:
            cells = at is None and target.targets.cell_count and spec.place == "cells"
            each = [arrays[spec.name]]
            each += [each[0] + sign * reach[spec.name] for sign in (-1, 1) if reach]
            for suffix, values in zip(suffixes, each, strict=True):
                place: Place = "cells" if cells else "points"
                found[spec.name + suffix] = Field(values, place, spec.kind, spec.name in timed)
        return found

    def results() -> Iterator[tuple[Sample, dict[str, Field]]]:
        if at:
            for given, query in zip(read.samples, targets, strict=True):
                whole = None if interval is None else surrogate.predict(given)
                yield query, fields(surrogate.predict(given, query.domain.points), query, whole)
            return
        for batch in _batches(read.samples, POINTS_AT_ONCE // (steps or 1)):
            found = surrogate.rollout(batch, steps) if steps else surrogate.predict(batch)
            for sample, arrays in zip(batch, found, strict=True):
                yield sample, fields(arrays, sample)

    renamed = destination.write(read, targets, results(), bool(timed))
    names = [f"{name} (as {renamed[name]})" if name in renamed else name for name in names]
    say(f"Wrote {', '.join(names)} for {counted(len(targets), 'sample')} to {output}")


def _batches(samples: Iterable[Sample], most: int) -> Iterator[list[Sample]]:
    batch, points = [], 0
    for sample in samples:
        batch.append(sample)
        points += len(sample.domain)
        if points >= most:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch
