"""One pass over the training data, which keeps only a few numbers of each sample."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid, Sample
from kernop.geometry.frame import Frame
from kernop.io.part import FileSample
from kernop.learn import fields, ranges
from kernop.learn.codec import REACH
from kernop.learn.specs import FieldSpec, Specs, label

FRAMES_SEEN = 8  # of a series, for its scaling


@dataclass(frozen=True)
class Survey:
    """Arrays have a row for each sample.

    Attributes:
        moments: The mean and the variance of the input fields, the parameters and the outputs.
        steps: Each sample's number of frames but one, or 1 where nothing evolves.
        digests: A hash of the geometry and of each field over all samples, by a name for messages.
        fingerprints: A hash of each sample.
    """

    frame: Frame
    grid: Grid | None
    moments: list[np.ndarray]
    steps: np.ndarray
    ranges: dict[str, ranges.Range]
    digests: dict[str, str]
    fingerprints: list[str]


def survey(samples: Iterable[Sample], inputs: Specs, outputs: Specs) -> Survey:
    values = [spec for spec in inputs if spec.place != "sample"]
    constants = [spec for spec in inputs if spec.place == "sample"]
    moments, steps, statistics, fingerprints = [], [], ranges.Collector(), []
    grids: set[Grid | None] = set()
    digests = {name: hashlib.sha256() for name in ["the geometry", *_titles([*inputs, *outputs])]}

    def visited() -> Iterator[tuple[str, list[Domain]]]:
        intervals = None
        for sample in samples:
            yield label(sample), [sample.domain, sample.targets]
            steps.append(step_count(sample, outputs))
            if outputs[0].evolved:
                intervals = _even_intervals(sample, None if constants else intervals)
            reach = REACH * np.ptp(sample.domain.bounds, axis=0).max()
            seen = (
                np.unique(np.linspace(0, steps[-1], FRAMES_SEEN).round())
                if outputs[0].evolved
                else [0]
            )
            states = [fields.state(sample, outputs, int(frame)) for frame in seen]
            groups = (
                [fields.input_rows(sample, values, reach, state) for state in states],
                [fields.constant_row(sample, constants)],
                [fields.output_rows(sample, outputs, state) for state in states],
            )
            moments.append(
                [np.array([rows.mean(0), rows.var(0)]) for rows in map(np.concatenate, groups)]
            )
            for state in states:
                statistics.add(ranges.statistics(sample, inputs, state))
            grids.add(sample.targets.grid if len(grids) < 2 else None)
            parts = _digests(sample, [*inputs, *outputs])
            fingerprints.append(fingerprint(sample, [*inputs, *outputs]))
            for digest, part in zip(digests.values(), parts, strict=True):
                digest.update(part)

    return Survey(
        Frame.around(visited()),
        grids.pop() if len(grids) == 1 else None,
        [np.array(group) for group in zip(*moments, strict=True)],
        np.array(steps),
        statistics.ranges(),
        {name: digest.hexdigest() for name, digest in digests.items()},
        fingerprints,
    )


def step_count(sample: Sample, outputs: Specs) -> int:
    counts = {spec.name: fields.frames(sample, spec).shape[1] for spec in outputs if spec.evolved}
    if len(set(counts.values())) > 1 or 1 in counts.values():
        raise KernopError(
            f"{label(sample)} has these numbers of frames: {counts}. Give each of the fields the "
            "same number, and at least 2."
        )
    return max(counts.values(), default=2) - 1


def _even_intervals(sample: Sample, before: float | None) -> float | None:
    """The time between its frames, if its files say. It must be that of the sample `before`."""
    times = [step.time for step in sample.steps] if isinstance(sample, FileSample) else [None]
    intervals = np.diff([time for time in times if time is not None])
    if not len(intervals):
        return before
    if not np.allclose(intervals, before or intervals[0], rtol=0.02, atol=0):
        raise KernopError(
            f"{label(sample)} has time steps from {intervals.min():.4g} to {intervals.max():.4g}, "
            f"but the model learns one of {before or intervals[0]:.4g}. Write the frames at even "
            "times; if those differ between runs, give the step as a parameter in --inputs."
        )
    return float(intervals[0])


def fingerprint(sample: Sample, specs: Sequence[FieldSpec]) -> str:
    """Of the fields alone, in float32, so that the same run in another format is recognised."""
    digest = hashlib.sha256()
    for name in _titles(specs).values():
        digest.update(np.ascontiguousarray(sample[name], np.float32).data)
    return digest.hexdigest()[:12]


def _titles(specs: Sequence[FieldSpec]) -> dict[str, str]:
    return {f'the values of "{spec.name}"': spec.name for spec in specs}


def _digests(sample: Sample, specs: Sequence[FieldSpec]) -> list[bytes]:
    arrays = (np.ascontiguousarray(sample[name]) for name in _titles(specs).values())
    geometry = (sample.domain.key + sample.targets.key).encode()
    return [geometry, *(hashlib.sha256(array.data).digest() for array in arrays)]
