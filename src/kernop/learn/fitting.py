"""From samples to a trained model."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.geometry.frame import Frame
from kernop.learn import budget, fields
from kernop.learn.codec import Codec
from kernop.learn.config import Config
from kernop.learn.fields import FieldSpec
from kernop.learn.linear import fit_linear
from kernop.learn.loss import Loss
from kernop.learn.modelfile import Description
from kernop.learn.surrogate import Surrogate, samples_in
from kernop.learn.training import Progress, train
from kernop.nn.gkn import GknPlan, plan_gkn
from kernop.nn.green import Green, GreenPlan, plan_green
from kernop.nn.multiscale import MultiscalePlan, plan_multiscale
from kernop.nn.operator import Case

FEWEST_TO_SPLIT, MOST_HELD_OUT = 20, 32


def fit(
    data: Sample | Sequence[Sample],
    inputs: str | Iterable[str] | None = None,
    outputs: str | Iterable[str] | None = None,
    *,
    config: Config | None = None,
    progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    **options: Any,
) -> Surrogate:
    """Learn the map from the `inputs`, or from the geometry alone, to the `outputs`.

    Args:
        config: How to train. Any of its fields may also be given by name, as in `minutes=5`.
        progress: Called after every step.
        started: The `time.monotonic()` from which the minutes count; by default, now.
    """
    started = time.monotonic() if started is None else started
    config = (config or Config()).updated(options)
    samples, held_out = _split(list(samples_in(data)), config)
    everything = samples + held_out
    frame = Frame.around((fields.label(s), [s.domain, s.targets]) for s in everything)
    given, wanted = _specs(samples[0], _names(inputs), _names(outputs), frame, config)
    config = budget.completed(config, len(samples), any(spec.place != "sample" for spec in given))

    codec = Codec(frame, given, wanted, config.symmetry)
    codec.fit(samples)
    cases = [codec.case(sample) for sample in everything]
    truths = [fields.output_rows(sample, wanted) for sample in everything]
    loss = Loss(codec, cases, truths)
    del truths
    grids = {sample.targets.grid for sample in everything}
    grid = grids.pop() if len(grids) == 1 else None
    plan = _plan(cases[: len(samples)], codec, config)
    read_options = dict(getattr(data, "options", {}))
    model = Surrogate(Description(config, frame, given, wanted, plan, grid, read_options))
    model.codec = codec

    deadline = started + 60 * (config.minutes or 0) - _time_to_score(model, held_out)
    model.train()
    if isinstance(model.network, Green):
        pairs = list(zip(cases, loss.truths, strict=True))[: len(samples)]
        deadline = deadline if config.minutes else float("inf")
        fit_linear(model.network, pairs, codec.turns, config.seed, deadline, progress)
        epochs = kept = 1.0
    else:
        epochs, kept = train(
            model.network, cases, len(samples), codec.turns, loss, config, deadline, progress
        )
    model.eval()
    scores = model.evaluate(held_out) if held_out else {}
    model.report.update(
        samples=len(samples),
        validation_samples=len(held_out),
        epochs=epochs,
        kept_epoch=kept,
        seconds=time.monotonic() - started,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        validation={name: score.relative_l2 for name, score in scores.items()},
        baseline={name: score.baseline_relative_l2 for name, score in scores.items()},
    )
    return model


def _names(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def _split(samples: list[Sample], config: Config) -> tuple[list[Sample], list[Sample]]:
    if not samples:
        raise KernopError("There are no samples to train on. Give at least one.")
    count = min(MOST_HELD_OUT, round(config.validation * len(samples))) * (
        len(samples) >= FEWEST_TO_SPLIT
    )
    order = np.random.default_rng(config.seed).permutation(len(samples))
    return [samples[i] for i in sorted(order[count:])], [samples[i] for i in sorted(order[:count])]


def _specs(
    sample: Sample, inputs: list[str], outputs: list[str], frame: Frame, config: Config
) -> tuple[tuple[FieldSpec, ...], tuple[FieldSpec, ...]]:
    if not outputs:
        raise KernopError(f"No outputs are named. Choose among {list(sample.fields)}.")
    for name in set(inputs) & set(outputs):
        raise KernopError(f'"{name}" is both an input and an output. Name it once.')
    for name in {*config.vectors, *config.invariant} - {*inputs, *outputs}:
        raise KernopError(
            f'"{name}" is named as a vector or as invariant, but is none of {inputs + outputs}.'
        )
    given, wanted = (
        tuple(fields.describe(sample, n, frame, config) for n in names)
        for names in (inputs, outputs)
    )
    for spec in wanted:
        if spec.place == "sample":
            raise KernopError(
                f'{fields.label(sample)}: field "{spec.name}" has shape {spec.shape}, which fits '
                "no set of points. An output needs a value at each point or cell."
            )
    return given, wanted


def _plan(cases: list[Case], codec: Codec, config: Config) -> GknPlan | GreenPlan | MultiscalePlan:
    outputs = len(codec.turns[0].outputs)
    if config.model == "gkn":
        return plan_gkn(cases[0], outputs, config.gkn)
    if config.model == "green":
        scalings = codec.values, codec.constants, codec.outputs
        zeros = np.concatenate([s.encode(np.zeros(len(s.mean))) for s in scalings])
        return plan_green(
            cases, codec.frame, zeros, budget.affordable_coefficients(config), config.green
        )
    turns, cost = [turn.space for turn in codec.turns], budget.affordable_cost(config, len(cases))
    return plan_multiscale(cases, codec.frame, turns, outputs, cost, config.multiscale)


def _time_to_score(model: Surrogate, held_out: list[Sample]) -> float:
    """The seconds to keep for validation and saving, from a trial on one sample."""
    if not held_out or model.description.config.epochs:
        return 0.2
    model.evaluate(held_out[0])  # this one may have to compile
    start = time.monotonic()
    model.evaluate(held_out[-1])
    return 0.2 + 2 * len(held_out) * (time.monotonic() - start)
