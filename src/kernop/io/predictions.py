"""Lay predictions out as an array file that reads like the data."""

from collections.abc import Mapping, Sequence

import numpy as np

from kernop.errors import KernopError
from kernop.io.options import SampleAxis
from kernop.io.samples import FileSample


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
