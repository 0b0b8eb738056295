"""The learning rate, in rounds that each rise briefly and then fall linearly to zero."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Self

FIRST_ROUND, GROWTH = 1000, 4  # steps, and the ratio of a round's to the last one's
WARM_UP, LONGEST_WARM_UP = 0.03, 100  # a share of a round, and steps


@dataclass
class Schedule:
    """Times are seconds of the run, which it is told: a resumed run and all ranks then agree.

    With few or noisy samples a short run beats a long one, and the budget cannot say which holds.
    So a run `in_rounds` gives a finished model after each of ever longer rounds. The last of them
    takes all the time that is left, which is most of it.
    """

    deadline: float
    length: float  # of this round, in steps
    step: int = 0
    done: float = 0.0  # the share of this round
    fraction: float = 0.0  # the share of the run
    durations: list[float] = field(default_factory=list)
    begun: float = math.nan
    round_begun: float = math.nan
    now: float = math.nan

    @classmethod
    def of(cls, steps: int | None, deadline: float, in_rounds: bool) -> Self:
        """A run of so many `steps`, or else one that ends at the `deadline`."""
        return cls(
            math.inf if steps else deadline, steps or (FIRST_ROUND if in_rounds else math.inf)
        )

    @property
    def factor(self) -> float:
        """The share of the peak learning rate for the next step."""
        rise = max(self.done / WARM_UP, self.step / LONGEST_WARM_UP)
        return min(1.0, rise + 0.05) * (1 - self.done)

    def advance(self, now: float, paused: float = 0.0) -> bool:
        """Count a step, and say whether it ended a round.

        The rate does not fall for the `paused` seconds in which graphs were built, which can fill
        the first epoch.
        """
        paused = min(paused, now - self.now)
        last, self.now, self.round_begun = self.now + paused, now, self.round_begun + paused
        if math.isnan(last):  # the clock starts after the first step, which may have to compile
            last = self.begun = self.round_begun = now
        self.durations = [*self.durations[-20:], now - last]
        self.step += 1
        if self.step == LONGEST_WARM_UP:
            needed = 3 * self.length * statistics.median(self.durations)
            if now + needed > self.deadline:
                self.length = math.inf
        self.done = max(self.step / self.length, self._spent(self.round_begun))
        self.fraction = self.done if math.isinf(self.deadline) else self._spent(self.begun)
        if self.done < 1:
            return False
        self.step, self.done, self.round_begun = 0, 0.0, now
        self.length *= GROWTH
        return True

    def _spent(self, since: float) -> float:
        return (self.now - since) / (self.deadline - since) if self.now < self.deadline else 1.0
