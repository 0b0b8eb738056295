"""Split-conformal bands: with the stated chance, a whole field lies inside its band.

A sample's score is the largest error of the field, in units of the spread of its prediction. The
band is the prediction ± the ⌈(n + 1) · level⌉-th smallest of n scores, in those units.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.modelfile import Calibration
from kernop.learn.samples import samples_in
from kernop.learn.scores import true_rows
from kernop.learn.specs import label
from kernop.learn.survey import fingerprint

if TYPE_CHECKING:
    from kernop.learn.surrogate import Surrogate

LEAST_SPREAD = 0.2  # beside that of the training data


def calibrate(model: "Surrogate", data: Sequence[Sample]) -> None:
    """Record the model's errors on samples that neither fitted nor selected it."""
    description, steps, counted = model.description, set(), set()
    known = set(description.fingerprints.split())
    specs = [*description.inputs, *description.outputs]
    scores: dict[str, list[float]] = {name: [] for name in model.outputs}
    for sample, predicted in model.beside_truth(samples_in(data)):
        if (mark := fingerprint(sample, specs)) in known:
            raise KernopError(
                f"{label(sample)} was among the training data, so the band would be too narrow. "
                "Calibrate on samples that the model has never seen."
            )
        if mark in counted:  # a repeated run is no new evidence
            continue
        counted.add(mark)
        for spec, unit in zip(description.outputs, _units(model, predicted), strict=True):
            true = true_rows(sample, spec)
            errors = abs(predicted[spec.name].reshape(true.shape) - true)
            scores[spec.name].append(float((errors / np.where(unit, unit, np.inf).ravel()).max()))
            steps.add(true.shape[1] - 1)
    if not steps:
        raise KernopError(
            "There are no samples to calibrate on. Give at least 9 for a level of 0.9."
        )
    ordered = {name: tuple(sorted(each)) for name, each in scores.items()}
    model.describe(calibration=Calibration(ordered, min(steps)))


def interval(
    model: "Surrogate",
    sample: Sample,
    level: float = 0.9,
    *,
    at: ArrayLike | None = None,
    steps: int | None = None,
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The lower and upper edge of each field's band round `predict`, or with `steps`, `rollout`."""
    if steps is not None and at is not None:
        raise KernopError("A rollout lies on the sample's own points. Leave `at` or `steps` out.")
    whole = model.predict(sample) if steps is None else model.rollout(sample, steps)
    middle = whole if at is None else next(model.predictions([sample], at))
    reach = half_widths(model, whole, level)
    return {name: (values - reach[name], values + reach[name]) for name, values in middle.items()}


def half_widths(
    model: "Surrogate", prediction: Mapping[str, np.ndarray], level: float
) -> dict[str, np.ndarray]:
    """For each component, from the prediction of whole fields: a few probes have no spread."""
    rank, calibration, found = band_rank(model, level), model.description.calibration, {}
    assert calibration is not None
    for spec, unit in zip(model.description.outputs, _units(model, prediction), strict=True):
        values = prediction[spec.name]
        if (steps := values[0].size // spec.size - 1) > calibration.steps:
            raise KernopError(
                f"The model was calibrated on {calibration.steps} steps, so its band says nothing "
                f"of {steps}. Take fewer, or calibrate on longer series."
            )
        found[spec.name] = (calibration.scores[spec.name][rank - 1] * unit).astype(values.dtype)
    return found


def band_rank(model: "Surrogate", level: float) -> int:
    """Which of the ordered scores gives the band, counted from 1; or a refusal."""
    if not 0 < level < 1:
        raise KernopError(f"The level is {level}. Give a share between 0 and 1, as in 0.9.")
    if model.description.calibration is None:
        raise KernopError("The model has no calibration. Run kernop calibrate on it first.")
    count = len(model.description.calibration.scores[model.outputs[0]])
    rank = max(1, math.ceil((count + 1) * level - 1e-9))
    if rank > count:
        raise KernopError(
            f"A level of {level} needs at least {math.ceil(level / (1 - level) - 1e-9)} "
            f"calibration samples, and the model had {count}. Give more, or lower the level."
        )
    return rank


def _units(model: "Surrogate", prediction: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """For each component of each field. Of a series, the first step alone sets them."""
    specs, units = model.description.outputs, []
    for spec, (scales,) in zip(
        specs, fields.split(model.codec.outputs.scale.numpy(force=True)[None], specs), strict=True
    ):
        values = prediction[spec.name]
        rows = values.reshape(len(values), -1, spec.size)[:, :2][:, -1].astype(float)
        spread = np.sqrt((rows.var(axis=0) / np.where(scales, scales, 1) ** 2).mean())
        units.append((scales * math.hypot(spread, LEAST_SPREAD)).reshape(spec.shape))
    return units
