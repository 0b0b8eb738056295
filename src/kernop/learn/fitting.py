"""From samples to a trained model."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kernop.errors import KernopError
from kernop.geometry import Dataset, Sample
from kernop.io.atomic import PathLike
from kernop.learn import budget
from kernop.learn.batches import Batches
from kernop.learn.checkpoint import RunFiles, deferred_interrupts
from kernop.learn.config import Config
from kernop.learn.examples import Example, Examples, some
from kernop.learn.linear import MOST_SAMPLES, fit_linear
from kernop.learn.planning import untrained
from kernop.learn.ranks import chosen_device, launched
from kernop.learn.samples import samples_in
from kernop.learn.specs import choose_specs
from kernop.learn.surrogate import Surrogate
from kernop.learn.survey import survey
from kernop.learn.training import Progress, Trainer
from kernop.nn.green import Green

FEWEST_TO_SPLIT, MOST_HELD_OUT = 20, 32


def fit(
    data: Sample | Sequence[Sample],
    inputs: str | Iterable[str] | None = None,
    outputs: str | Iterable[str] | None = None,
    *,
    config: Config | None = None,
    path: PathLike | None = None,
    resume: bool = False,
    device: str | torch.device | None = None,
    memory: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    **options: Any,
) -> Surrogate:
    """Learn the map from the `inputs`, or from the geometry alone, to the `outputs`.

    Under torchrun the processes train one model together, and each returns it.

    Args:
        config: How to train. Any of its fields may also be given by name, as in `minutes=5`.
        path: Where to save the model. Checkpoints and the history are written beside it.
        resume: Go on from the checkpoint beside `path`, if there is one.
        device: cpu, cuda or cuda:N. By default a GPU where there is one.
        memory: The GiB in which a process keeps samples and graphs; it remakes those past that.
        progress: Called after every step.
        started: The `time.monotonic()` from which the minutes count; by default, now.
    """
    started = time.monotonic() if started is None else started
    config, where = (config or Config()).updated(options), chosen_device(device)
    progress = progress or (lambda _: None)
    if resume and path is None:
        raise KernopError("There is no run to resume without the model's `path`. Give it.")
    files = None if path is None else RunFiles(Path(path), resume)
    started -= files.seconds_spent if files else 0
    samples = data if isinstance(data, Dataset) else Dataset(list(samples_in(data)))
    with launched(where) as ranks:
        room = budget.cache_bytes(memory, ranks.on_this_machine)
        own, held_out = _split(len(samples), config)
        specs = choose_specs(
            list(samples_in(samples[some(own, 8)])), _names(inputs), _names(outputs), config
        )
        if files:  # before the pass over the data, which may be long
            given, wanted = ([spec.name for spec in each] for each in specs)
            files.require(**asdict(config), inputs=given, outputs=wanted)
            files.require(samples=len(samples), reading=samples.options)
        found = survey(samples_in(samples), *specs)
        if files:
            files.require(**found.digests)
        if files and files.found:
            model = Surrogate.from_file(files.found, files.checkpoint)
        else:
            takes_fields = any(spec.place != "sample" for spec in specs[0])
            config = budget.completed(
                config, int(found.steps[own].sum()), takes_fields, ranks.count
            )
            model = untrained(samples, own, specs, found, config, room)

        network, reserve = model.placed(where).network, _time_to_score(model, samples[held_out])
        with network.caching(room):
            examples = Examples(samples, model.codec, found, network.by_case, network.memo)
            if isinstance(network, Green):
                deadline = started + 60 * (model.config.minutes or math.inf) - reserve
                chosen = _as_many_as_fit(examples, examples.of(own), room)
                fit_linear(network, chosen, model.codec.turns, config.seed, deadline, progress)
                epochs = kept = 1.0
            else:
                batches = Batches(network, examples, examples.of(own), ranks)
                judges = some(examples.of(held_out), MOST_HELD_OUT)
                trainer = Trainer(batches, judges, lambda: time.monotonic() - started + reserve)
                _train(model, trainer, files, progress, started)
                epochs, kept = trainer.epoch, trainer.state.selection.epoch
        scores = model.evaluate(samples[held_out]) if len(held_out) else {}
        model.report.update(
            samples=len(own),
            validation_samples=len(held_out),
            epochs=epochs,
            kept_epoch=kept,
            seconds=time.monotonic() - started,
            processes=ranks.count,
            parameters=sum(parameter.numel() for parameter in model.parameters()),
            validation={name: score.relative_l2 for name, score in scores.items()},
            baseline={name: score.baseline_relative_l2 for name, score in scores.items()},
        )
        if files and ranks.own == 0:
            files.finish(model)
    return model


def _names(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def _split(count: int, config: Config) -> tuple[np.ndarray, np.ndarray]:
    if not count:
        raise KernopError("There are no samples to train on. Give at least one.")
    held_out = min(MOST_HELD_OUT, round(config.validation * count)) * (count >= FEWEST_TO_SPLIT)
    order = np.random.default_rng(config.seed).permutation(count)
    return np.sort(order[held_out:]), np.sort(order[:held_out])


def _as_many_as_fit(examples: Examples, numbers: np.ndarray, room: float) -> list[Example]:
    """Least squares holds them all at once."""
    case, truth, *_ = examples[int(numbers[0])]
    count = np.clip(room // (case.values.nbytes + truth.nbytes), FEWEST_TO_SPLIT, MOST_SAMPLES)
    return [examples[number] for number in some(numbers, int(count))]


def _train(
    model: Surrogate,
    trainer: Trainer,
    files: RunFiles | None,
    progress: Callable[[Progress], None],
    started: float,
) -> None:
    paused = 0.0
    if files and files.found:
        files.restore(trainer)
        paused = math.inf
    with (
        trainer.batches.reader,
        deferred_interrupts() if files else nullcontext(bool) as interrupted,
    ):
        while not trainer.state.finished:
            stop, paused = trainer.step(interrupted(), paused), 0.0
            if files and trainer.ranks.own == 0:
                files.save(model, trainer, time.monotonic() - started, now=stop)
            progress(trainer.progress)
            if stop and files:
                raise KeyboardInterrupt(
                    f"The run is saved in {files.checkpoint}; go on with --resume."
                )
    model.history = trainer.state.history
    model.describe(homogeneous=trainer.state.selection.blind)


def _time_to_score(model: Surrogate, held_out: Dataset) -> float:
    """The seconds to keep for validation and saving, from a trial on one sample."""
    if not held_out or model.config.epochs:
        return 0.2
    model.evaluate(held_out[0])  # this one may have to compile
    start = time.monotonic()
    model.evaluate(held_out[-1])
    return 0.2 + 2 * len(held_out) * (time.monotonic() - start)
