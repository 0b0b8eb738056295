"""The relative L2 error of each field of each sample, on scaled outputs."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.learn.codec import Codec
from kernop.nn.operator import Case, Turn, View
from kernop.nn.rows import picked

# A field counts as at least this large beside the typical one. One that is all zero, as at the
# start of a simulation, counts as typical, or it would outweigh its neighbours.
SMALLEST = 0.05


class Loss:
    """The mean of two errors: one weights each point by its measure, the other all points alike.

    By measure alone a wall in a large far field would count for nothing; by points alone the far
    field would. Errors are in units of each component's spread, so a large offset hides nothing.
    """

    def __init__(self, codec: Codec, cases: Sequence[Case], truths: Sequence[np.ndarray]) -> None:
        sizes = [spec.size for spec in codec.output_specs]
        means = np.repeat(np.eye(len(sizes)) / sizes, sizes, axis=0)
        self.cases, self.truths = cases, [codec.outputs.encode(rows) for rows in truths]
        self.means = torch.tensor(means * (codec.outputs.scale.numpy() > 0)[:, None]).float()
        weights = (_both_weights(case.targets.weights) for case in cases)
        squares = np.array([w @ rows**2 @ means for w, rows in zip(weights, truths, strict=True)])
        typical = squares[:, 1].mean(axis=0)
        shares = np.sqrt(squares / np.where(typical, typical, 1))
        self.factors = torch.tensor(1 / np.where(shares, np.maximum(shares, SMALLEST), 1)).float()

    def __call__(
        self,
        predicted: Float[Tensor, "target output"],
        indices: Sequence[int],
        views: Sequence[View],
        turns: Sequence[Turn],
    ) -> Tensor:
        truths, weights = [], []
        for index, view, turn in zip(indices, views, turns, strict=True):
            true, measures = picked(self.truths[index], view.targets), view.weights
            truths.append(true if turn.is_identity else true @ turn.outputs)
            if measures is None:
                measures = picked(self.cases[index].targets.weights, view.targets)
            weights.append(torch.from_numpy(_both_weights(measures)).to(predicted))
        squares = (predicted - torch.from_numpy(np.concatenate(truths)).to(predicted)).square()
        parts = squares.split([view.length for view in views])
        sums = torch.stack([w @ part for w, part in zip(weights, parts, strict=True)])
        errors = (sums @ self.means.to(sums) + 1e-20).sqrt()
        return (errors * self.factors[list(indices)].to(sums)).mean()


def _both_weights(measures: Float[np.ndarray, " point"]) -> Float[np.ndarray, "2 point"]:
    return np.stack([measures / (measures.sum() or 1), np.full(len(measures), 1 / len(measures))])
