"""How far to trust predictions for which there is no truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.geometry.refinement import unevenly_refined
from kernop.learn import fields, ranges
from kernop.learn.samples import samples_in
from kernop.learn.specs import label

if TYPE_CHECKING:
    from kernop.learn.surrogate import Surrogate

TOLERANCES = 0.05, 0.1  # the least and the greatest


@dataclass(frozen=True)
class Movement:
    """How far an output moves on another mesh: relative L2 by measure, beside its variation.

    The `tolerance` is the model's own validation error in those units, kept between 0.05 and 0.1.
    """

    mean: float
    greatest: float
    tolerance: float


@dataclass(frozen=True)
class Check:
    """`outside` has, for each sample that is unlike the training data, the ways in which it is."""

    samples: int
    movement: dict[str, Movement]
    outside: dict[str, list[str]]

    @property
    def mesh_dependent(self) -> list[str]:
        return [name for name, each in self.movement.items() if each.mean > each.tolerance]

    @property
    def passed(self) -> bool:
        return not (self.outside or self.mesh_dependent)


def check(model: "Surrogate", data: Sample | Sequence[Sample]) -> Check:
    """Predict again with half of each mesh refined, and compare the inputs with training's."""
    description, moves, outside = model.description, [], {}
    if not description.ranges:
        raise KernopError("This model file has no record of its training data. Train it again.")
    for index, sample in enumerate(samples_in(data)):
        if phrases := ranges.outside(
            description.ranges, ranges.statistics(sample, description.inputs)
        ):
            outside[sample.name or f"sample {index}"] = list(phrases.values())
        targets = fields.targets_of(sample, description.outputs)
        before, after = model.predictions([sample, _rediscretised(model, sample)], targets.points)
        moves.append([_moved(before[n], after[n], targets.weights) for n in model.outputs])
    if not moves:
        raise KernopError("There are no samples to check. Give at least one.")
    movement = {}
    for name, each in zip(model.outputs, np.array(moves).T, strict=True):
        error, scale = (
            model.report.get(key, {}).get(name, 0) for key in ("validation", "baseline")
        )
        tolerance = float(np.clip(error / scale if scale else 0, *TOLERANCES))
        movement[name] = Movement(float(each.mean()), float(each.max()), tolerance)
    return Check(len(moves), movement, outside)


def _rediscretised(model: "Surrogate", sample: Sample) -> Sample:
    """The same functions, with points many times as dense in one half of the domain."""
    domain, between, parents = unevenly_refined(sample.domain)
    specs, moved = model.description.inputs, {}
    marks = {condition.mark for condition in model.config.conditions}
    for spec in specs:
        field, values = sample.fields[spec.name], fields.values_of(sample, spec)
        if field.place == "cells":
            values = values[parents]
        elif field.place != "sample":
            rows = between @ values.reshape(len(values), -1)
            if spec.boundary or spec.name in marks:  # which must not seep inward
                rows[between @ fields.marked(sample, spec.name) < 1 - 1e-9] = 0
            values = rows.reshape(-1, *values.shape[1:])
        moved[spec.name] = replace(field, values=values, timed=field.timed and not spec.evolved)
    return Sample(domain, moved, output_domain=sample.output_domain, name=label(sample))


def _moved(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> float:
    before, after = (values.reshape(len(weights), -1).astype(float) for values in (before, after))
    variation = before - np.average(before, axis=0, weights=weights)
    moved, size = ((weights @ values**2).sum() for values in (after - before, variation))
    return float(np.sqrt(moved / (size or (weights @ before**2).sum() or 1)))
