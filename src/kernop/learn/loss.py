"""The relative L2 error of each field of each sample, on scaled outputs."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.learn.codec import Codec
from kernop.nn.operator import Case, Turn, View

# A sample counts as at least this large beside the typical one, so that zeros are no trouble.
SMALLEST = 0.05


class Loss:
    """Half of a point's weight is its measure, and half is alike for all points.

    By measure alone a wall in a large far field would count for nothing; by points alone the far
    field would. Errors are in units of each component's spread, so a large offset hides nothing.
    """

    def __init__(self, codec: Codec, cases: Sequence[Case], truths: Sequence[np.ndarray]) -> None:
        sizes = [spec.size for spec in codec.output_specs]
        means = np.repeat(np.eye(len(sizes)) / sizes, sizes, axis=0)
        self.cases, self.truths = cases, [codec.outputs.encode(rows) for rows in truths]
        self.means = torch.tensor(means * (codec.outputs.scale.numpy() > 0)[:, None]).float()
        squares = np.array([(rows**2).mean(axis=0) @ means for rows in truths])
        shares = np.sqrt(squares / np.where(squares.any(axis=0), squares.mean(axis=0), 1))
        self.factors = torch.tensor(1 / np.maximum(shares, SMALLEST)).float()

    def __call__(
        self,
        predicted: Float[Tensor, "target output"],
        indices: Sequence[int],
        views: Sequence[View],
        turns: Sequence[Turn],
    ) -> Tensor:
        truths, weights = [], []
        for index, view, turn in zip(indices, views, turns, strict=True):
            true = self.truths[index][view.targets]
            truths.append(true if turn.is_identity else true @ turn.outputs)
            measures = (
                self.cases[index].targets.weights[view.targets]
                if view.weights is None
                else view.weights
            )
            weights.append(measures * (0.5 / (measures.sum() or 1)) + 0.5 / len(measures))
        truth, weight = (
            torch.from_numpy(np.concatenate(a, dtype=np.float32)) for a in (truths, weights)
        )
        squares = (predicted - truth.to(predicted)).square() * weight.to(predicted)[:, None]
        sums = torch.stack(
            [part.sum(dim=0) for part in squares.split([view.count for view in views])]
        )
        errors = (sums @ self.means.to(sums) + 1e-20).sqrt()
        return (errors * self.factors[list(indices)].to(sums)).mean()
