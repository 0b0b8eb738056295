"""Which fields a model takes and gives, and how they become rows of numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag

from kernop.errors import KernopError
from kernop.geometry import Domain, Sample
from kernop.geometry.frame import Frame
from kernop.geometry.sample import Kind
from kernop.geometry.symmetry import Matrix, representation
from kernop.learn.config import Config
from kernop.nn.rows import Rows, joined

RANKS = {"scalar": 0, "vector": 1, "tensor": 2}
Given = Mapping[str, Rows]
NONE: Given = MappingProxyType({})


@dataclass(frozen=True)
class FieldSpec:
    """`shape` is that of the value at one place. Its last axes are those of a vector or tensor."""

    name: str
    shape: tuple[int, ...]
    kind: Kind
    place: Literal["points", "cells", "sample"]
    dtype: Literal["float32", "float64"]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def components(self) -> int:
        """How many numbers a symmetry mixes."""
        return math.prod(self.shape[len(self.shape) - RANKS[self.kind] :])


def label(sample: Sample) -> str:
    return sample.name or "The sample"


def describe(sample: Sample, name: str, frame: Frame, config: Config) -> FieldSpec:
    values, field = sample[name], sample.fields[name]
    shape = values.shape if field.place == "sample" else values.shape[1:]
    kind = (
        "vector" if name in config.vectors else "scalar" if name in config.invariant else field.kind
    )
    spatial = shape[field.timed and field.place != "sample" :]
    where, dims = f'{label(sample)}: field "{name}"', (frame.dim, frame.coordinates)
    if frame.dim == 2 and spatial[-1:] == (3,) and (kind or not values[..., 2].any()):
        dims = frame.dim, 3  # solvers store a vector in the plane as (u, v, 0)
    if kind is None and config.symmetry and spatial and spatial[-1] in dims and spatial[-1] > 1:
        raise KernopError(
            f"{where} has {spatial[-1]} components, so it may be a vector, which a symmetry turns. "
            f"Say which: --vectors {name} or --invariant {name}."
        )
    rank = RANKS[kind or "scalar"]
    if rank and frame.dim == 1 and spatial[-rank:] != (frame.coordinates,) * rank:
        pass  # on a line a vector is one number, with or without an axis for it
    elif rank and spatial[-rank:] not in [(dim,) * rank for dim in dims]:
        raise KernopError(
            f"{where} has values of shape {shape}, but those of a {kind} end in "
            f"{(frame.dim,) * rank}. Put its components on the last axis."
        )
    if not math.prod(shape):
        raise KernopError(f"{where} is empty. Leave it out.")
    place = field.place if field.place in ("cells", "sample") else "points"
    return FieldSpec(name, shape, kind or "scalar", place, values.dtype.name)  # type: ignore[arg-type]


def field_turn(specs: Sequence[FieldSpec], turn: Matrix, frame: Frame) -> Matrix:
    """The matrix that turns a row of these fields. Components off the frame's axes stay."""
    whole = np.eye(3 if frame.dim == 2 else frame.coordinates)
    whole[np.ix_(frame.axes, frame.axes)] = turn
    blocks = []
    for spec in specs:
        space = whole if spec.shape[-1:] == (len(whole),) else turn
        blocks.append(
            representation([(spec.kind, spec.size // len(space) ** RANKS[spec.kind])], space)
        )
    return block_diag(np.empty((0, 0), np.float32), *blocks)


def targets_of(sample: Sample, outputs: Sequence[FieldSpec]) -> Domain:
    """Outputs that lay on cells in training do so wherever there are cells."""
    on_cells = outputs[0].place == "cells" and sample.targets.cells is not None
    return sample.targets.cell_centres() if on_cells else sample.targets


def on_cells(sample: Sample, spec: FieldSpec) -> bool:
    return spec.place == "cells" and sample.targets.cells is not None


def input_rows(sample: Sample, specs: Sequence[FieldSpec], given: Given = NONE) -> Rows:
    """`given` values take the place of the sample's own."""
    columns = []
    for spec in specs:
        values = given.get(spec.name, sample[spec.name])
        if sample.fields[spec.name].place == "cells":
            values = sample.domain.cells_to_points(values)
        columns.append(_rows(sample, spec, values, len(sample.domain), "the sample's points"))
    return _joined(columns, len(sample.domain))


def constant_row(sample: Sample, specs: Sequence[FieldSpec], given: Given = NONE) -> Rows:
    return _joined(
        [
            _rows(sample, s, given.get(s.name, sample[s.name])[None], 1, "the whole sample")
            for s in specs
        ],
        1,
    )


def output_rows(sample: Sample, specs: Sequence[FieldSpec]) -> Float[np.ndarray, "target number"]:
    count, place = len(targets_of(sample, specs)), "the place of the other outputs"
    return _joined([_rows(sample, spec, sample[spec.name], count, place) for spec in specs], count)


def split(rows: Rows, specs: Sequence[FieldSpec]) -> list[Rows]:
    ends = np.cumsum([spec.size for spec in specs]).tolist()
    return [rows[:, end - spec.size : end] for spec, end in zip(specs, ends, strict=True)]


def _rows(
    sample: Sample, spec: FieldSpec, values: np.ndarray, count: int, place: str
) -> np.ndarray:
    shapes = ([n for n in shape if n != 1] for shape in (values.shape[1:], spec.shape))
    if values.shape[:1] != (count,) or next(shapes) != next(shapes):
        expected = spec.shape if spec.place == "sample" else (count, *spec.shape)
        raise KernopError(
            f'{label(sample)}: field "{spec.name}" has shape {sample[spec.name].shape}, but the '
            f"model needs {expected}, for {place}. Give it in that shape."
        )
    return values.reshape(count, spec.size)


def _joined(columns: list[np.ndarray], count: int) -> np.ndarray:
    return joined([np.empty((count, 0)), *columns])
