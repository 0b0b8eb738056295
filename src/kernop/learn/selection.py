"""Choices that the validation samples make: among rounds, and whether position matters."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

Losses = Float[np.ndarray, " sample"]


def wins(losses: Losses, rival: Losses, errors: float = 1.0) -> bool:
    """Whether they are lower by more than so many standard errors, since few samples judge."""
    gains = rival - losses
    return bool(gains.mean() > errors * gains.std() / max(1, len(gains) - 1) ** 0.5)


@dataclass
class Selection:
    """The best round so far: its losses, its epoch, and whether it was blind to position."""

    losses: list[float] | None = None
    epoch: float = 0.0
    blind: bool = False
    misses: int = 0

    def offer(self, losses: Losses, epoch: float, blind: bool) -> bool:
        """Whether this round is the best now."""
        if self.losses is not None and not wins(losses, np.array(self.losses)):
            self.misses += 1
            return False
        self.losses, self.epoch, self.blind, self.misses = losses.tolist(), epoch, blind, 0
        return True
