"""Between samples in physical units and the scaled cases that a network sees."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from kernop.geometry import Domain, Sample
from kernop.geometry.frame import Frame
from kernop.geometry.symmetry import Symmetry, turns
from kernop.learn import fields
from kernop.learn.fields import FieldSpec
from kernop.learn.scaling import Scaling
from kernop.nn.operator import Case, Turn


class Codec(torch.nn.Module):
    def __init__(
        self,
        frame: Frame,
        inputs: Sequence[FieldSpec],
        outputs: Sequence[FieldSpec],
        symmetry: Symmetry | None,
    ) -> None:
        super().__init__()
        self.frame, self.output_specs = frame, outputs
        self.value_specs = [spec for spec in inputs if spec.place != "sample"]
        self.constant_specs = [spec for spec in inputs if spec.place == "sample"]
        groups = self.value_specs, self.constant_specs, outputs
        self.values, self.constants, self.outputs = (
            Scaling(sum(s.size for s in g)) for g in groups
        )
        sides = [*self.value_specs, *self.constant_specs], outputs
        self.turns = [
            Turn(turn, *(fields.field_turn(side, turn, frame) for side in sides))
            for turn in turns(symmetry, frame)
        ]

    def fit(self, samples: Sequence[Sample]) -> None:
        for scaling, rows, specs in [
            (self.values, fields.input_rows, self.value_specs),
            (self.constants, fields.constant_row, self.constant_specs),
            (self.outputs, fields.output_rows, self.output_specs),
        ]:
            if specs:
                matrices = [fields.field_turn(specs, turn.space, self.frame) for turn in self.turns]
                scaling.fit((rows(sample, specs) for sample in samples), matrices)

    def case(
        self, sample: Sample, at: ArrayLike | None = None, tracked: fields.Given = fields.NONE
    ) -> Case:
        name, targets = fields.label(sample), fields.targets_of(sample, self.output_specs)
        given = [sample.domain, *filter(None, [sample.output_domain])]
        domain, *region = self.frame.admit(given, name)
        if at is not None:
            targets = Domain(self.frame.admit_points(at, "The array of query points"))
        elif targets is sample.targets:
            targets = region[0] if region else domain
        else:
            targets = self.frame.matched(targets, name)
        values = self.values.encode(fields.input_rows(sample, self.value_specs, tracked))
        constants = self.constants.encode(
            fields.constant_row(sample, self.constant_specs, tracked)
        )[0]
        return Case(name, domain, values, constants, targets, *region)

    def prediction(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        parts = fields.split(self.outputs.decode(rows), self.output_specs)
        return {
            spec.name: part.reshape(-1, *spec.shape).astype(spec.dtype)
            for spec, part in zip(self.output_specs, parts, strict=True)
        }
