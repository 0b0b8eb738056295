"""The learning rate, in rounds that each rise briefly and then fall linearly to zero."""

import math
import statistics
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

FIRST_ROUND, GROWTH = 1000, 4  # steps, and the ratio of a round's to the last one's
WARM_UP, LONGEST_WARM_UP = 0.03, 100  # a share of a round, and steps


class Schedule:
    """A run of so many `steps`, or one that ends at the `deadline` of `time.monotonic`.

    With few or noisy samples a short run beats a long one, and the budget cannot say which holds.
    So a run `in_rounds` gives a finished model after each of ever longer rounds. The last of them
    takes all the time that is left, which is most of it.
    """

    def __init__(self, steps: int | None, deadline: float, in_rounds: bool) -> None:
        self.steps, self.deadline = steps, math.inf if steps else deadline
        self.length = steps or (FIRST_ROUND if in_rounds else math.inf)
        self.durations: deque[float] = deque(maxlen=21)
        self.step, self.done, self.fraction = 0, 0.0, 0.0
        self.begun = self.round_begun = self.now = math.nan

    @property
    def factor(self) -> float:
        """The share of the peak learning rate for the next step."""
        rise = max(self.done / WARM_UP, self.step / LONGEST_WARM_UP)
        return min(1.0, rise + 0.05) * (1 - self.done)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the rate from falling while graphs are built, which can fill the first epoch."""
        start = time.monotonic()
        yield
        seconds = time.monotonic() - start
        self.now, self.round_begun = self.now + seconds, self.round_begun + seconds

    def advance(self) -> bool:
        """Count a step, and say whether it ended a round."""
        last, self.now = self.now, time.monotonic()
        if math.isnan(last):  # the clock starts after the first step, which may have to compile
            last = self.begun = self.round_begun = self.now
        self.durations.append(self.now - last)
        self.step += 1
        if self.step == LONGEST_WARM_UP:
            needed = 3 * self.length * statistics.median(self.durations)
            if self.now + needed > self.deadline:
                self.length = math.inf
        self.done = max(self.step / self.length, self._spent(self.round_begun))
        self.fraction = self.done if self.steps else self._spent(self.begun)
        if self.done < 1:
            return False
        self.step, self.done, self.round_begun = 0, 0.0, self.now
        self.length *= GROWTH
        return True

    def _spent(self, since: float) -> float:
        return (self.now - since) / (self.deadline - since) if self.now < self.deadline else 1.0
