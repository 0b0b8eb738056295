"""Errors of one field, in physical units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from jaxtyping import Float

from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.codec import Codec
from kernop.learn.specs import FieldSpec

Rows = Float[np.ndarray, "point component"]


@dataclass(frozen=True)
class Score:
    """Relative errors are means over the samples. Where the truth is all zero they are absolute.

    Attributes:
        relative_l2: ‖prediction − truth‖ / ‖truth‖, with each point weighted by its measure.
        relative_l2_points: The same with all points alike, which favours where the mesh is fine.
        rmse: The root of the mean square, by measure, over all samples and components.
        max_error: The largest error of any component at any point.
        baseline_relative_l2: `relative_l2` of the training mean, one number for each component.
            For an evolved field, that of the first frame: "nothing changes".
        steps: For an evolved field, `relative_l2` at each step; the other scores cover all.
        baseline_steps: The same for "nothing changes".
    """

    relative_l2: float
    relative_l2_points: float
    rmse: float
    max_error: float
    baseline_relative_l2: float
    steps: tuple[float, ...] = ()
    baseline_steps: tuple[float, ...] = ()


def true_rows(sample: Sample, spec: FieldSpec) -> Float[np.ndarray, "point frame component"]:
    count = fields.frames(sample, spec).shape[1] if spec.evolved else 1
    states = (fields.state(sample, [spec], frame) for frame in range(count))
    return np.stack([fields.output_rows(sample, [spec], state) for state in states], axis=1)


def sample_scores(
    codec: Codec, sample: Sample, predicted: Mapping[str, np.ndarray]
) -> dict[str, Score]:
    specs, found = codec.output_specs, {}
    for spec, mean in zip(
        specs, fields.split(codec.outputs.mean.numpy(force=True)[None], specs), strict=True
    ):
        true, weights = true_rows(sample, spec), fields.domain_of(sample, spec).weights
        guessed = predicted[spec.name].reshape(true.shape)
        baseline = true[:, 0] if spec.evolved else mean
        each = [
            score(guessed[:, t], true[:, t], weights, baseline)
            for t in range(spec.evolved, true.shape[1])
        ]
        found[spec.name] = combined(each)
        if spec.evolved:
            steps, still = zip(
                *((s.relative_l2, s.baseline_relative_l2) for s in each), strict=True
            )
            found[spec.name] = replace(found[spec.name], steps=steps, baseline_steps=still)
    return found


def score(predicted: Rows, true: Rows, weights: np.ndarray, mean: np.ndarray) -> Score:
    errors, shares = predicted - true, weights / weights.sum()
    error, size, baseline = ((rows**2).mean(axis=1) for rows in (errors, true, true - mean))
    return Score(
        _relative(shares @ error, shares @ size),
        _relative(error.mean(), size.mean()),
        float(np.sqrt(shares @ error)),
        float(np.abs(errors).max()),
        _relative(shares @ baseline, shares @ size),
    )


def _relative(square: float, reference: float) -> float:
    return float(np.sqrt(square / (reference or 1)))


def combined(scores: Sequence[Score]) -> Score:
    return Score(
        float(np.mean([s.relative_l2 for s in scores])),
        float(np.mean([s.relative_l2_points for s in scores])),
        float(np.sqrt(np.mean([s.rmse**2 for s in scores]))),
        max(s.max_error for s in scores),
        float(np.mean([s.baseline_relative_l2 for s in scores])),
        _by_step([s.steps for s in scores]),
        _by_step([s.baseline_steps for s in scores]),
    )


def _by_step(series: list[tuple[float, ...]]) -> tuple[float, ...]:
    """The mean of those that reach each step."""
    return tuple(float(np.nanmean(step)) for step in zip_longest(*series, fillvalue=np.nan))
