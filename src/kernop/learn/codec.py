"""Between samples in physical units and the scaled cases that a network sees."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from kernop.geometry import Domain, Sample
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Sampler
from kernop.geometry.symmetry import turns
from kernop.learn import fields
from kernop.learn.config import Config
from kernop.learn.guess import Guess, GuessPlan
from kernop.learn.scaling import Scaling
from kernop.learn.specs import FieldSpec, field_turn, label
from kernop.nn.memo import Memo
from kernop.nn.operator import Case, Turn
from kernop.nn.rows import Rows, added, joined, mapped, scaled

REACH = 0.1  # of values on the boundary, in frame sizes


class Problem(NamedTuple):
    """A case, and what turns the network's answer to it into a prediction."""

    case: Case
    sample: Sample
    given: fields.Given
    elsewhere: bool  # whether the targets are other than the sample's own
    guess: Rows | None = None


class Codec(torch.nn.Module):
    def __init__(
        self,
        frame: Frame,
        inputs: Sequence[FieldSpec],
        outputs: Sequence[FieldSpec],
        config: Config,
    ) -> None:
        super().__init__()
        self.frame, self.output_specs, self.config = frame, outputs, config
        self.value_specs = [spec for spec in inputs if spec.place != "sample"]
        self.constant_specs = [spec for spec in inputs if spec.place == "sample"]
        self.groups = self.value_specs, self.constant_specs, outputs
        self.values, self.constants, self.outputs = (
            Scaling(sum(s.size for s in g)) for g in self.groups
        )
        given = [*self.value_specs, *self.constant_specs]
        self.turns = [
            Turn(turn, field_turn(given, turn, frame), field_turn(outputs, turn, frame))
            for turn in turns(config.symmetry, frame)
        ]
        self.guess: Guess | None = None
        self.admitted = Memo(2**22)  # on a small mesh, checking it again would take longest

    def add_guess(self, plan: GuessPlan) -> Guess:
        self.guess = Guess(plan, len(self.values.mean), len(self.outputs.mean))
        if plan.scales:  # the guess is an input too, and there is no symmetry
            (turn,) = self.turns
            self.turns = [
                replace(
                    turn,
                    inputs=np.eye(sum(map(len, (turn.inputs, turn.outputs))), dtype=np.float32),
                )
            ]
        return self.guess

    def fit(self, moments: Sequence[np.ndarray]) -> None:
        """From each sample's mean and variance of the fields, the parameters and the outputs."""
        scalings = self.values, self.constants, self.outputs
        for scaling, specs, each in zip(scalings, self.groups, moments, strict=True):
            if specs:
                scaling.fit(
                    each, [field_turn(specs, turn.space, self.frame) for turn in self.turns]
                )

    def encode(
        self,
        sample: Sample,
        at: ArrayLike | None = None,
        given: fields.Given = fields.NONE,
        key: Hashable = None,
    ) -> Problem:
        name, targets = label(sample), fields.targets_of(sample, self.output_specs)
        domains = [sample.domain, *filter(None, [sample.output_domain])]
        domain, *region = self.admitted.get(
            tuple(each.key for each in domains), lambda: self.frame.admit(domains, name)
        )
        if at is not None:
            targets = Domain(self.frame.admit_points(at, "The array of query points"))
        elif targets is sample.targets:
            targets = region[0] if region else domain
        else:
            targets = self.frame.matched(targets, name)
        rows = fields.input_rows(sample, self.value_specs, REACH * self.frame.size, given)
        constants = self.constants.encode(fields.constant_row(sample, self.constant_specs, given))
        case = Case(
            name,
            domain,
            self.values.encode(rows),
            constants[0],
            targets,
            next(iter(region), None),
            key,
        )
        if self.guess is None:
            return Problem(case, sample, given, at is not None)
        guess = self.guess.persisting(self.present(sample, given, targets, at is not None))
        if self.guess.plan.scales:
            own, convolved = self.guess.convolved(case)
            case, guess = replace(case, values=joined([case.values, own])), added(guess, convolved)
        return Problem(case, sample, given, at is not None, guess)

    def present(
        self, sample: Sample, given: fields.Given, targets: Domain, elsewhere: bool = False
    ) -> Rows:
        """The scaled state that the outputs evolve from; zero if they do not."""
        if not self.config.evolve:
            return np.zeros((len(targets), len(self.outputs.mean)), np.float32)
        rows = self.outputs.encode(fields.output_rows(sample, self.output_specs, given))
        if elsewhere:
            own = self.frame.matched(fields.targets_of(sample, self.output_specs), label(sample))
            rows = mapped(rows, Sampler(own).at(targets.points))
        return rows

    def wanted(self, problem: Problem, truth: np.ndarray) -> np.ndarray:
        """What the network should give, for a scaled truth."""
        return truth if self.guess is None else scaled(truth - problem.guess, 1 / self.guess.gains)

    def decode(self, problem: Problem, rows: Rows) -> dict[str, Rows]:
        """The network's rows as named fields in physical units."""
        if self.guess is not None:
            rows = added(scaled(rows, self.guess.gains), problem.guess)
        specs, sample, found = self.output_specs, problem.sample, {}
        both = None if problem.elsewhere else fields.mixed(sample, specs)
        for spec, part in zip(specs, fields.split(self.outputs.decode(rows), specs), strict=True):
            part = part[both.rows[fields.on_cells(sample, spec)]] if both else part
            part = self._prescribed(problem, spec, part).reshape(-1, *spec.shape)
            found[spec.name] = part if torch.is_tensor(part) else part.astype(spec.dtype)
        return found

    def _prescribed(self, problem: Problem, spec: FieldSpec, rows: Rows) -> Rows:
        """With the Dirichlet values at the marked points, or at targets that lie on them."""
        case, sample = problem.case, problem.sample
        for condition in (c for c in self.config.conditions if c.output == spec.name):
            marked, places = fields.marked(sample, condition.mark), np.arange(len(case.domain))
            if problem.elsewhere:
                distances, places = (
                    a[:, 0] for a in Sampler(case.domain).nearest(case.targets.points, 1)
                )
                marked = marked[places] & (distances < 1e-6 * self.frame.size)
            values: Rows = np.array([[condition.value]])
            for source in (*self.value_specs, *self.constant_specs):
                if source.name == condition.value:
                    values = fields.values_of(sample, source, problem.given).reshape(
                        -1, source.size
                    )
                    values = values if source.place == "sample" else values[places]
            rows = added(scaled(rows, ~marked[:, None]), scaled(values, marked[:, None]))
        return rows
