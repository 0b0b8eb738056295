"""The relative L2 error of each field of each sample, on scaled outputs."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.integral import to_device
from kernop.learn.examples import Example, Examples, both_weights
from kernop.learn.inference import mean_over_turns
from kernop.nn.operator import Operator, Turn, View
from kernop.nn.rows import picked

MOST_TURNS = 8  # in validation


class Loss:
    """The mean of two errors: one weights each point by its measure, the other all points alike.

    By measure alone a wall in a large far field would count for nothing; by points alone the far
    field would. Errors are in units of each component's spread, so a large offset hides nothing.
    """

    def __init__(self, examples: Examples) -> None:
        self.means = examples.means * (examples.codec.outputs.scale.numpy(force=True) > 0)[:, None]

    def __call__(
        self,
        predicted: Float[Tensor, "target output"],
        examples: Sequence[Example],
        views: Sequence[View],
        turns: Sequence[Turn],
    ) -> Float[Tensor, " example"]:
        truths, weights, masks = [], [], []
        for example, view, turn in zip(examples, views, turns, strict=True):
            true, measures = picked(example.truth, view.targets), view.weights
            truths.append(true if turn.is_identity else true @ turn.outputs)
            if measures is None:
                measures = picked(example.case.targets.weights, view.targets)
            weights.append(both_weights(measures))
            masks.append(None if example.mask is None else picked(example.mask, view.targets))
        squares = (predicted - to_device(np.concatenate(truths), predicted)).square()
        lengths = [view.length for view in views]
        sums = [
            rows @ (part if mask is None else part * to_device(mask, part))
            for rows, part, mask in zip(
                to_device(np.concatenate(weights, axis=1), predicted).split(lengths, dim=1),
                squares.split(lengths),
                masks,
                strict=True,
            )
        ]
        errors = (torch.stack(sums) @ to_device(self.means, predicted) + 1e-20).sqrt()
        factors = np.array([example.factors for example in examples])
        return (errors * to_device(factors, predicted)).mean(dim=(1, 2))

    @torch.no_grad()
    def in_use(
        self, network: Operator, example: Example, turns: Sequence[Turn], seed: int
    ) -> float:
        """That of one example, whose prediction is averaged over turns as it is in use."""
        view = network.draw(example.case, np.random.default_rng(seed))
        mean = mean_over_turns(network, view, turns[:MOST_TURNS])
        return self(mean, [example], [view], turns[:1]).item()
