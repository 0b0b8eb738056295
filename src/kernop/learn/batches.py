"""The examples of each step, which depend on the seed and the step's number alone."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernop.learn import fields
from kernop.learn.examples import Example, Examples
from kernop.learn.inference import predictions
from kernop.learn.ranks import Ranks
from kernop.nn.operator import Operator, Turn, View

# Of every two steps on a series, one starts from the model's own rollout of up to so many frames.
LONGEST_ROLLOUT, FIRST_ROLLOUT = 4, 100  # frames, and a step


class Batch(NamedTuple):
    """This rank's part of a batch of `size` examples."""

    size: int
    examples: list[Example]
    views: list[View]
    turns: list[Turn]


class Batches:
    """Each example once an epoch, in batches of nearly equal size. A thread reads ahead."""

    def __init__(
        self, network: Operator, examples: Examples, numbers: np.ndarray, ranks: Ranks
    ) -> None:
        self.network, self.examples, self.numbers, self.ranks = network, examples, numbers, ranks
        config = examples.codec.config
        assert config.batch_size
        self.seed, self.per_epoch = config.seed, math.ceil(len(numbers) / config.batch_size)
        self.sighted = examples.codec.turns
        self.blind = [replace(turn, blind=True) for turn in self.sighted]
        self.epochs: dict[int, list[np.ndarray]] = {}
        self.reader, self.ahead = ThreadPoolExecutor(1), dict[int, Future]()

    def draw(self, step: int, half_blind: bool) -> Batch:
        """With `half_blind`, half the examples are moved at random and not told their position."""
        whole = self._numbers(step)
        numbers, pending, batch = self.ranks.share(whole), self.ahead, Batch(len(whole), [], [], [])
        coming = (
            n for n in self.ranks.share(self._numbers(step + 1)) if not self.examples.ready(n)
        )
        self.ahead = {n: self.reader.submit(self.examples.__getitem__, n) for n in coming}
        states = self._rollouts(step, numbers)
        for number, state in zip(numbers, states, strict=True):
            rng = np.random.default_rng([self.seed, step, number])
            example = pending[number].result() if number in pending else self.examples[number]
            example = self.examples.made(number, state) if state else example
            index, blind = int(rng.integers(len(self.sighted))), half_blind and rng.random() < 0.5
            batch.turns.append((self.blind if blind else self.sighted)[index])
            batch.examples.append(example.shifted(rng) if blind else example)
            batch.views.append(self.network.draw(batch.examples[-1].case, rng))
        return batch

    def _numbers(self, step: int) -> list[int]:
        epoch, index = divmod(step, self.per_epoch)
        if epoch not in self.epochs:
            order = np.random.default_rng([self.seed, epoch]).permutation(self.numbers)
            self.epochs = {epoch: np.array_split(order, self.per_epoch)}
        return self.epochs[epoch][index].tolist()

    def _rollouts(self, step: int, numbers: Sequence[int]) -> list[fields.Given | None]:
        """The model's own state at each example's frame. Training on it teaches the model to undo
        its errors, and needs no gradient through the rollout (Brandstetter et al. 2022)."""
        states: list[fields.Given | None] = [None] * len(numbers)
        if not self.examples.evolving or step < FIRST_ROLLOUT or step % 2:
            return states
        codec, places = self.examples.codec, [self.examples.locate(n) for n in numbers]
        for back in range(1 + step // 2 % LONGEST_ROLLOUT, 0, -1):
            problems = {}
            for i, (index, frame) in enumerate(places):
                if frame >= back:
                    sample = self.examples.sample(index)
                    start = states[i] or fields.state(sample, codec.output_specs, frame - back)
                    problems[i] = codec.encode(sample, None, start)
            for i, state in zip(
                problems,
                predictions(self.network, codec, problems.values(), self.sighted[:1]),
                strict=True,
            ):
                states[i] = state
        return states
