"""Keep the weights of the round that does best on the validation samples."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.learn.loss import Loss
from kernop.nn.operator import Case, Operator, Turn

MOST_TURNS = 8


@torch.no_grad()
def validation_loss(
    network: Operator, loss: Loss, index: int, case: Case, turns: Sequence[Turn]
) -> float:
    """That of one case, whose prediction is averaged over turns as it is in use."""
    view, some = network.draw(case, np.random.default_rng(index)), turns[:MOST_TURNS]
    images = network([view] * len(some), some).split(view.length)
    turned_back = [x @ x.new_tensor(turn.outputs.T) for x, turn in zip(images, some, strict=True)]
    identity = next(turn for turn in turns if turn.is_identity)
    return loss(torch.stack(turned_back).mean(dim=0), [index], [view], [identity]).item()


class Selection:
    """A later round wins only by more than a standard error, since few samples judge it."""

    def __init__(self) -> None:
        self.losses: np.ndarray | None = None
        self.weights, self.epoch, self.misses = torch.empty(0), 0.0, 0

    def offer(self, losses: Float[np.ndarray, " sample"], weights: Tensor, epoch: float) -> None:
        if self.losses is not None:
            gains = self.losses - losses
            if not gains.mean() > gains.std() / max(1, len(gains) - 1) ** 0.5:
                self.misses += 1
                return
        self.losses, self.weights, self.epoch, self.misses = losses, weights.clone(), epoch, 0
