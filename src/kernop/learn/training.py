"""The training loop, against the clock or for a number of epochs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from kernop.errors import KernopError
from kernop.learn.batches import Batches
from kernop.learn.examples import some
from kernop.learn.loss import Loss
from kernop.learn.schedule import Schedule
from kernop.learn.selection import Selection, wins
from kernop.learn.soap import Soap

PATIENCE = 2  # rounds without a gain
POOR, HOPELESS = 10, 1e6  # a loss, beside the first; a brief spike may pass
GKN_WARM_UP = 30  # steps at least: its iterations compound any early overshoot
PROBES = 5  # in a round, of whether position matters
SYNCHRONISED = 50  # steps; unlike machines round differently, and would drift apart


@dataclass(frozen=True)
class Progress:
    """The share of the budget that is spent, the epoch, and the recent mean of the loss."""

    fraction: float
    epoch: float
    loss: float


@dataclass
class State:
    """All of a run but its tensors. While it is `blind`, nothing shows that position matters."""

    schedule: Schedule
    blind: bool
    selection: Selection = field(default_factory=Selection)
    step: int = 0
    seen: int = 0
    history: list[dict[str, int | float]] = field(default_factory=list)
    finished: bool = False


class Trainer:
    """Steps the network of `batches` in place. The examples numbered `judges` are held out."""

    def __init__(self, batches: Batches, judges: list[int], clock: Callable[[], float]) -> None:
        self.batches, self.judges, self.clock, self.ranks = batches, judges, clock, batches.ranks
        codec = batches.examples.codec
        self.config = config = codec.config
        assert config.weight_decay is not None
        self.loss = Loss(batches.examples)
        self.optimiser = Soap(
            batches.network.parameters(), config.weight_decay, rotate=config.optimiser == "soap"
        )
        steps = config.epochs and config.epochs * batches.per_epoch
        schedule = Schedule.of(steps, 60 * (config.minutes or 0), in_rounds=bool(judges))
        self.state = State(schedule, blind=any(codec.frame.period) and bool(codec.value_specs))
        flat = self.optimiser.flat
        self.best, self.losses = flat.clone(), flat.new_zeros(2)  # the first, and the recent mean
        # The host reads a copy that may lag, and so never waits for a GPU.
        self.lagging = torch.zeros(2, pin_memory=flat.is_cuda)

    @property
    def epoch(self) -> float:
        return self.state.seen / len(self.batches.numbers)

    @property
    def progress(self) -> Progress:
        return Progress(self.state.schedule.fraction, self.epoch, float(self.lagging[1]))

    def tensors(self) -> dict[str, Tensor]:
        """The live ones, beside the network's."""
        return self.optimiser.tensors() | {"best": self.best, "losses": self.losses}

    def step(self, stop: bool = False, paused: float = 0.0) -> bool:
        """Take one, and say whether any rank was asked to `stop`."""
        state, schedule, start = self.state, self.state.schedule, self.clock()
        batch = self.batches.draw(state.step, state.blind)
        paused += self.clock() - start
        value = self.losses.new_zeros(())
        if batch.views:
            predicted = self.batches.network(batch.views, batch.turns)
            value = self.loss(predicted, *batch[1:]).sum() / batch.size
            value.backward()
        gradient, value = self.optimiser.gather(), value.detach()
        if self.ranks.count > 1:
            total = self.ranks.add(torch.cat([gradient, value[None]]))
            gradient[:], value = total[:-1], total[-1]
        share = schedule.factor
        if self.config.model == "gkn":
            share = min(share, 0.05 + state.step / GKN_WARM_UP)
        rate = (self.config.learning_rate or 0) * share
        state.step, state.seen, before = state.step + 1, state.seen + batch.size, schedule.done
        self._note(value)
        self.optimiser.step(rate, state.step)
        if state.step % SYNCHRONISED == 0:
            self.ranks.follow_first(self.optimiser.flat)

        now, paused, stopped = self.ranks.greatest(self.clock(), paused, stop)
        ended = schedule.advance(now, paused)
        logged = state.history[-1]["step"] if state.history else -math.inf
        if ended or state.step >= 1.02 * logged + 10:
            state.history.append(
                {
                    "step": state.step,
                    "epoch": self.epoch,
                    "seconds": now,
                    "loss": self.progress.loss,
                    "learning_rate": rate,
                }
            )
        if state.blind and (ended or int(before * PROBES) < int(schedule.done * PROBES)):
            sighted, blind = self._judged(False), self._judged(True)
            state.blind = not wins(sighted, 0.9 * blind, errors=2)
        if ended:
            self._end_round()
        return bool(stopped)

    def _note(self, value: Tensor) -> None:
        step = self.state.step
        if step == 1:
            self.losses[0] = value
        self.losses[1].lerp_(value, max(0.02, 1 / step))
        self.lagging.copy_(self.losses, non_blocking=True)
        self._require_below(HOPELESS)

    def sound(self) -> bool:
        """Whether the weights are worth keeping. The last loss was that of the ones before."""
        batches = self.batches
        example = batches.examples[int(batches.numbers[0])]
        loss = self.loss.in_use(batches.network, example, batches.sighted[:1], 0)
        return loss <= POOR * max(float(self.losses[0]), 1) * max(1, example.factors.max())

    def _require_below(self, factor: float) -> None:
        (first, recent), step = self.lagging.tolist(), self.state.step
        if not recent <= factor * max(first, 1):
            raise KernopError(
                f"The loss {'has diverged' if math.isfinite(recent) else 'is not finite'} at step "
                f"{step}, so no model was made. Lower learning_rate in a config file, or look for "
                "extreme values in the data."
            )

    def _end_round(self) -> None:
        state, flat = self.state, self.optimiser.flat
        self.ranks.follow_first(flat)
        losses = self._judged(state.blind) if self.judges else np.zeros(1)
        if self.judges:
            state.history[-1]["validation"] = float(losses.mean())
        if state.selection.offer(losses, self.epoch, state.blind):
            self.best.copy_(flat)
        state.finished = state.schedule.fraction >= 1 or state.selection.misses == PATIENCE
        if state.finished:
            flat.copy_(self.best)
            if not self.sound():
                self._require_below(0)

    def _judged(self, blind: bool) -> np.ndarray:
        """The loss of each held-out example, or without any, of a few of the others."""
        batches = self.batches
        numbers = self.judges or some(batches.numbers, 16)
        losses, turns = torch.zeros(len(numbers)), batches.blind if blind else batches.sighted
        for i in self.ranks.share(range(len(numbers))):
            losses[i] = self.loss.in_use(batches.network, batches.examples[numbers[i]], turns, i)
        return self.ranks.add(losses).numpy()
