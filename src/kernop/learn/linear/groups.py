"""Samples that can share the values of the kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from torch import Tensor

from kernop.learn.examples import Example
from kernop.nn.green import Green
from kernop.nn.operator import Case, Turn

MOST_SAMPLES = 4000  # with their images under a symmetry


class Group(NamedTuple):
    """Examples on the same points, all seen in one turn."""

    examples: list[Example]
    turn: Turn

    @property
    def cases(self) -> list[Case]:
        return [example.case for example in self.examples]

    def truths(self, network: Green, which: np.ndarray) -> Float[Tensor, "target case output"]:
        """At some of the targets, measured from their physical zero."""
        rows = network.free.new_tensor(np.stack([e.truth[which] for e in self.examples], axis=1))
        return (rows - network.output_zeros) @ rows.new_tensor(self.turn.outputs)


def grouped(
    examples: Sequence[Example], turns: Sequence[Turn], rng: np.random.Generator
) -> list[Group]:
    """The largest first."""
    groups: dict[tuple, Group] = {}
    for number in rng.permutation(len(examples) * len(turns))[:MOST_SAMPLES].tolist():
        example, turn = examples[number // len(turns)], turns[number % len(turns)]
        key = example.case.domain.key, example.case.targets.key, turn
        groups.setdefault(key, Group([], turn)).examples.append(example)
    return sorted(groups.values(), key=lambda group: -len(group.examples))
