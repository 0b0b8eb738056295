"""The training loop, against the clock or for a number of epochs."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernop.errors import KernopError
from kernop.learn.config import Config
from kernop.learn.loss import Loss
from kernop.learn.schedule import Schedule
from kernop.learn.selection import Selection, validation_loss
from kernop.learn.soap import Soap
from kernop.nn.operator import Case, Operator, Turn

PATIENCE = 2  # rounds without a gain


@dataclass(frozen=True)
class Progress:
    """The share of the budget that is spent, the epoch, and the recent mean of the loss."""

    fraction: float
    epoch: float
    loss: float


def train(
    network: Operator,
    cases: Sequence[Case],
    count: int,
    turns: Sequence[Turn],
    loss: Loss,
    config: Config,
    deadline: float,
    progress: Callable[[Progress], None] | None,
) -> tuple[float, float]:
    """Train in place on the first `count` cases, and validate on the others.

    Gives the number of epochs, and the one whose weights were kept. `config` has no size left open.
    """
    assert config.batch_size and config.learning_rate and config.weight_decay is not None
    optimiser = Soap(network.parameters(), config.weight_decay, rotate=config.optimiser == "soap")
    steps = config.epochs and config.epochs * math.ceil(count / config.batch_size)
    schedule, selection = Schedule(steps, deadline, in_rounds=count < len(cases)), Selection()
    seen, recent = 0, 0.0
    for step, indices in enumerate(_batches(count, config.batch_size, config.seed)):
        rngs = [np.random.default_rng([config.seed, step, index]) for index in indices]
        drawn = [turns[int(rng.integers(len(turns)))] for rng in rngs]
        with schedule.paused():
            views = [network.draw(cases[i], rng) for i, rng in zip(indices, rngs, strict=True)]
        value = loss(network(views, drawn), indices, views, drawn)
        if not math.isfinite(value.item()):
            raise KernopError(
                f"The loss is not finite at step {step + 1}, so no model was made. Lower "
                "learning_rate in a config file, or look for extreme values in the data."
            )
        value.backward()
        optimiser.step(config.learning_rate * schedule.factor)

        seen += len(indices)
        recent += (value.item() - recent) * max(0.02, 1 / (step + 1))
        round_ended = schedule.advance()
        if progress:
            progress(Progress(schedule.fraction, seen / count, recent))
        if schedule.fraction >= 1 and selection.losses is None:
            return seen / count, seen / count
        if round_ended:
            held_out = range(count, len(cases))
            losses = [validation_loss(network, loss, i, cases[i], turns) for i in held_out]
            selection.offer(np.array(losses), optimiser.flat, seen / count)
            if schedule.fraction >= 1 or selection.misses == PATIENCE:
                break
    optimiser.flat.copy_(selection.weights)
    return seen / count, selection.epoch


def _batches(count: int, size: int, seed: int) -> Iterator[list[int]]:
    """Each sample once an epoch, in batches of nearly equal size."""
    for epoch in itertools.count():
        order = np.random.default_rng([seed, epoch]).permutation(count)
        yield from (batch.tolist() for batch in np.array_split(order, math.ceil(count / size)))
