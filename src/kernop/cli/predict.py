from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from kernop import learn
from kernop.cli.flags import Data, ModelFile, Output, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say
from kernop.geometry import Field, Sample
from kernop.io.destination import Destination
from kernop.io.paths import expand
from kernop.io.predictions import read_queries
from kernop.io.reading import read_files

POINTS_AT_ONCE = 2**18


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output,
    at: Path | None = None,
    form: Annotated[str | None, Parameter(name="--format")] = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Write a model's predictions for new inputs.

    Args:
        output: A copy of the mesh (.vtu, .vtk), a series (.pvd), a table (.csv), an array file
            (.npz, .mat, .h5, .pt), or a folder for one file for each input.
        at: A mesh, a table or an array file whose points take the place of the data's own.
        form: The ending of the files in a folder, if not that of the inputs.
    """
    destination = Destination(output, [model, *expand(data), *(expand(at) if at else [])], form)
    surrogate = learn.load(model)
    read = read_files(data, read_options(reading), surrogate.inputs, stride=stride, like=surrogate)
    targets = read_queries(at, read) if at else read.samples

    timed = set(read.options.timed or ()) & set(surrogate.outputs)

    def fields(arrays: dict[str, np.ndarray], target: Sample) -> dict[str, Field]:
        cells = at is None and target.targets.cell_count
        return {
            spec.name: Field(
                arrays[spec.name],
                "cells" if cells and spec.place == "cells" else "points",
                spec.kind,
                spec.name in timed,
            )
            for spec in surrogate.description.outputs
        }

    def results() -> Iterator[tuple[Sample, dict[str, Field]]]:
        if at:
            for given, query in zip(read.samples, targets, strict=True):
                yield query, fields(surrogate.predict(given, query.domain.points), query)
        else:
            for batch in _batches(read.samples):
                for sample, arrays in zip(batch, surrogate.predict(batch), strict=True):
                    yield sample, fields(arrays, sample)

    renamed = destination.write(read, targets, results(), bool(timed))
    names = [
        f"{name} (as {renamed[name]})" if name in renamed else name for name in surrogate.outputs
    ]
    say(f"Wrote {', '.join(names)} for {counted(len(targets), 'sample')} to {output}")


def _batches(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    batch, points = [], 0
    for sample in samples:
        batch.append(sample)
        points += len(sample.domain)
        if points >= POINTS_AT_ONCE:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch
