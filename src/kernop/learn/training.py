"""The training loop, against the clock or for a number of epochs."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernop.errors import KernopError
from kernop.learn.config import Config
from kernop.learn.loss import Loss
from kernop.learn.soap import Soap
from kernop.nn.operator import Case, Operator, Turn

WARM_UP = 0.03


@dataclass(frozen=True)
class Progress:
    """The share of training that is done, the epoch, and the recent mean of the loss."""

    fraction: float
    epoch: float
    loss: float


def train(
    network: Operator,
    cases: Sequence[Case],
    turns: Sequence[Turn],
    loss: Loss,
    config: Config,
    deadline: float,
    progress: Callable[[Progress], None] | None,
) -> float:
    """Train in place, and give the number of epochs. `config` has no size left open."""
    assert config.batch_size and config.learning_rate and config.weight_decay is not None
    optimiser = Soap(network.parameters(), config.weight_decay, rotate=config.optimiser == "soap")
    steps = config.epochs and config.epochs * math.ceil(len(cases) / config.batch_size)
    seen, recent, fraction, begun = 0, 0.0, 0.0, math.nan
    for step, indices in enumerate(_batches(len(cases), config.batch_size, config.seed)):
        rngs = [np.random.default_rng([config.seed, step, index]) for index in indices]
        drawn = [turns[rng.integers(len(turns))] for rng in rngs]
        views = [network.draw(cases[index], rng) for index, rng in zip(indices, rngs, strict=True)]
        value = loss(network(views, drawn), indices, views, drawn)
        if not math.isfinite(value.item()):
            raise KernopError(
                f"The loss is not finite at step {step + 1}, so no model was made. Lower "
                "learning_rate in a config file, or look for extreme values in the data."
            )
        value.backward()
        rise = min(1.0, fraction / WARM_UP + 0.05)
        optimiser.step(config.learning_rate * rise * (1 - fraction))

        # The clock of the schedule starts after the first step, which may have to compile.
        now = time.monotonic()
        begun = begun if step else now
        left = deadline - begun
        fraction = (step + 1) / steps if steps else (now - begun) / left if left > 0 else 1.0
        seen += len(indices)
        recent += (value.item() - recent) * max(0.02, 1 / (step + 1))
        if progress:
            progress(Progress(min(fraction, 1.0), seen / len(cases), recent))
        if fraction >= 1:
            break
    return seen / len(cases)


def _batches(count: int, size: int, seed: int) -> Iterator[list[int]]:
    """Each sample once an epoch, in batches of nearly equal size."""
    for epoch in itertools.count():
        order = np.random.default_rng([seed, epoch]).permutation(count)
        yield from (batch.tolist() for batch in np.array_split(order, math.ceil(count / size)))
