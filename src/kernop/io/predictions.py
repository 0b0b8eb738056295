"""Lay predictions out as an array file that reads like the data."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kernop.errors import KernopError
from kernop.io.arrayfile import ArrayFile
from kernop.io.options import ReadOptions, SampleAxis
from kernop.io.reading import Reading
from kernop.io.samples import FileSample, Request, read_samples


def read_queries(path: Path, data: Reading) -> list[FileSample]:
    """For each sample of `data`, a sample without fields on the "points" of this file."""
    kept = data.options
    file = ArrayFile(path, ReadOptions(), ReadOptions(dim=kept.dim, sample_axis=kept.sample_axis))
    file.require(["points"], "--at: ")
    file.geometry.pop("output_points", None)
    queries, _ = read_samples(file, Request(fields=(), guides=()))
    if len(queries) not in (1, len(data.samples)):
        raise KernopError(
            f"{path} has points for {len(queries)} samples, but the data have {len(data.samples)}. "
            "Give one set of points for each sample, or one for all."
        )
    return queries * (len(data.samples) // len(queries))


def check_stackable(samples: Sequence[FileSample]) -> None:
    """Refuse samples whose predictions cannot share one array."""

    def form(sample: FileSample) -> object:
        return sample.targets.grid, {name: a.shape for name, a in sample.geometry.items()}

    for sample in samples:
        if form(sample) != form(samples[0]):
            raise KernopError(
                f"{sample.name} differs from {samples[0].name} in its grid or its number of "
                "points, so one array file cannot hold both. Predict for one file at a time."
            )


def prediction_arrays(
    samples: Sequence[FileSample],
    predictions: Sequence[Mapping[str, np.ndarray]],
    sample_axis: SampleAxis | None = None,
) -> dict[str, np.ndarray]:
    """Each output on the targets of `samples`, and their geometry under its names in the file."""
    check_stackable(samples)
    axis = -1 if sample_axis == "last" else 0
    arrays = {}
    for name, first in samples[0].geometry.items():
        each = [sample.geometry[name] for sample in samples]
        shared = all(np.array_equal(first, other) for other in each)
        array = first if shared else np.stack(each, axis)
        arrays[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
    targets = samples[0].targets
    shape = targets.grid.shape if targets.grid else (len(targets),)
    for name, first in predictions[0].items():
        each = [prediction[name].reshape(*shape, *first.shape[1:]) for prediction in predictions]
        arrays[name] = np.stack(each, axis)
    return arrays
