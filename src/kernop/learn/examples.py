"""What training draws: a sample, or one step of a series. Each is made when it is first needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.codec import Codec
from kernop.learn.survey import Survey
from kernop.nn.memo import Memo
from kernop.nn.operator import Case

# A field counts as at least this large beside the typical one. One that is all zero, as at the
# start of a simulation, counts as typical, or it would outweigh its neighbours.
SMALLEST = 0.05


class Example(NamedTuple):
    case: Case
    truth: Float[np.ndarray, "target output"]  # what the network should give
    factors: Float[np.ndarray, "2 field"]  # that make its errors relative, by measure and by point
    mask: Float[np.ndarray, "target output"] | None  # where each output lies, if not everywhere

    def shifted(self, rng: np.random.Generator) -> "Example":
        """Moved by whole cells along the periodic axes, if it lies on a grid."""
        case, grid = self.case, self.case.domain.grid
        if grid is None or case.targets is not case.domain:
            return self
        closed = abs(case.domain.period / grid.spacing - grid.shape) < 1e-3
        numbers = np.arange(len(self.truth)).reshape(grid.shape)
        order = np.roll(numbers, rng.integers(grid.shape) * closed, range(len(closed))).ravel()
        moved = replace(case, values=case.values.take(order, 0), key=None)
        return self._replace(case=moved, truth=self.truth.take(order, 0))


class Examples:
    """They are numbered through the samples in turn. `memo` keeps them; `series`, whole series."""

    def __init__(
        self, samples: Sequence[Sample], codec: Codec, survey: Survey, memo: Memo, series: Memo
    ) -> None:
        self.samples, self.codec, self.memo, self.series = samples, codec, memo, series
        self.starts, self.evolving = np.r_[0, survey.steps.cumsum()], bool(codec.config.evolve)
        sizes = [spec.size for spec in codec.output_specs]
        self.means = np.repeat(np.eye(len(sizes)) / sizes, sizes, axis=0)
        means, variances = survey.moments[2].swapaxes(0, 1)
        typical = (means**2 + variances).mean(axis=0) @ self.means
        self.typical = np.where(typical, typical, 1)

    def of(self, samples: np.ndarray) -> np.ndarray:
        """The numbers of these samples' examples."""
        return np.concatenate(
            [np.arange(0), *(np.arange(*self.starts[i : i + 2]) for i in samples)]
        )

    def locate(self, number: int) -> tuple[int, int]:
        """The number of the sample, and that of the frame."""
        index = int(self.starts.searchsorted(number, "right")) - 1
        return index, number - int(self.starts[index])

    def sample(self, index: int) -> Sample:
        key = ("series", index) if self.evolving else None
        return self.series.get(key, lambda: self.samples[index])

    def present(self, number: int) -> np.ndarray:
        """The scaled state that an example evolves from; zero if it does not."""
        (index, frame), specs = self.locate(number), self.codec.output_specs
        sample = self.sample(index)
        return self.codec.present(
            sample, fields.state(sample, specs, frame), fields.targets_of(sample, specs)
        )

    def __getitem__(self, number: int) -> Example:
        return self.memo.get(("example", number), lambda: self.made(number))

    def ready(self, number: int) -> bool:
        return ("example", number) in self.memo

    def made(self, number: int, state: fields.Given | None = None) -> Example:
        """From another `state` than the true one, if it is given."""
        codec, (index, frame) = self.codec, self.locate(number)
        sample, specs = self.sample(index), codec.output_specs
        problem = codec.encode(
            sample, None, state or fields.state(sample, specs, frame), None if state else number
        )
        rows = fields.output_rows(sample, specs, fields.state(sample, specs, frame + 1))
        shares = np.sqrt(
            both_weights(problem.case.targets.weights) @ rows**2 @ self.means / self.typical
        )
        factors, mask = 1 / np.where(shares, np.maximum(shares, SMALLEST), 1), None
        if both := fields.mixed(sample, specs):
            mask = np.zeros(rows.shape, np.float32)
            for spec, part in zip(specs, fields.split(mask, specs), strict=True):
                part[both.rows[fields.on_cells(sample, spec)]] = 2
        return Example(
            problem.case, codec.wanted(problem, codec.outputs.encode(rows)), factors, mask
        )


def some(numbers: np.ndarray, count: int) -> list[int]:
    """At most so many, evenly spread."""
    return numbers[:: max(1, -(-len(numbers) // count))].tolist()


def both_weights(measures: Float[np.ndarray, " point"]) -> Float[np.ndarray, "2 point"]:
    return np.stack([measures / (measures.sum() or 1), np.full(len(measures), 1 / len(measures))])
