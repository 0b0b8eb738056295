"""Which fields a model takes and gives, as the first samples and the options say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.geometry.extension import on_wall
from kernop.geometry.frame import Frame
from kernop.geometry.sample import Kind
from kernop.geometry.symmetry import Matrix, representation
from kernop.learn.config import Config

RANKS = {"scalar": 0, "vector": 1, "tensor": 2}


@dataclass(frozen=True)
class FieldSpec:
    """`shape` is that of the value at one place. Its last axes are those of a vector or tensor.

    Attributes:
        boundary: The field is zero but on the wall, from where it is extended inward.
        mark: The field counts only where this other one is not zero.
        evolved: The field has a time axis, which `shape` leaves out.
    """

    name: str
    shape: tuple[int, ...]
    kind: Kind
    place: Literal["points", "cells", "sample"]
    dtype: Literal["float32", "float64"]
    boundary: bool = False
    mark: str | None = None
    evolved: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Specs = tuple[FieldSpec, ...]


def label(sample: Sample) -> str:
    return sample.name or "The sample"


def choose_specs(
    samples: Sequence[Sample], inputs: list[str], outputs: list[str], config: Config
) -> tuple[Specs, Specs]:
    """The inputs take in the evolved fields, and the marks and values of Dirichlet conditions."""
    first, conditions = samples[0], config.conditions
    frame = Frame.around((label(s), [s.domain, s.targets]) for s in samples)
    if config.evolve and set(outputs) - set(config.evolve):
        raise KernopError(
            "The outputs of a model that evolves fields are those fields. Name no others."
        )
    for name in set(inputs) & set(outputs) - set(config.evolve):
        raise KernopError(f'"{name}" is both an input and an output. Name it once.')
    outputs = list(config.evolve or outputs)
    inputs = list(dict.fromkeys([*config.evolve, *inputs, *(c.mark for c in conditions)]))
    if not outputs:
        raise KernopError(f"No outputs are named. Choose among {list(first.fields)}.")
    for name in {*config.vectors, *config.invariant} - {
        *inputs,
        *outputs,
        *(c.value for c in conditions),
    }:
        raise KernopError(
            f'"{name}" is named as a vector or as invariant, but is none of {inputs + outputs}.'
        )
    given, wanted = ([_describe(first, n, frame, config) for n in ns] for ns in (inputs, outputs))
    for spec in wanted:
        if spec.place == "sample":
            raise KernopError(
                f'{label(first)}: field "{spec.name}" has shape {spec.shape}, which fits '
                "no set of points. An output needs a value at each point or cell."
            )
    for condition in conditions:
        known = {spec.name: spec for spec in [*given, *wanted]}
        if condition.output not in outputs:
            raise KernopError(
                f'--dirichlet {condition}: "{condition.output}" is none of {outputs}.'
            )
        for name in (condition.output, condition.mark):
            if known[name].place != "points" or first.output_domain is not None:
                raise KernopError(f'--dirichlet {condition}: "{name}" must lie on the points.')
        if isinstance(condition.value, str):
            spec = _describe(first, condition.value, frame, config)
            if spec.size not in (1, known[condition.output].size) or spec.place == "cells":
                raise KernopError(
                    f'--dirichlet {condition}: "{spec.name}" does not fit "{condition.output}". '
                    "Give a number, a parameter, or a field on the points with its components."
                )
            if spec.name not in inputs:
                given.append(spec if spec.place == "sample" else replace(spec, mark=condition.mark))
    return tuple(
        replace(s, boundary=_on_boundary(samples, s)) for s in dict.fromkeys(given)
    ), tuple(wanted)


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


def _describe(sample: Sample, name: str, frame: Frame, config: Config) -> FieldSpec:
    values, field, evolved = sample[name], sample.fields[name], name in config.evolve
    where, dims = f'{label(sample)}: field "{name}"', (frame.dim, frame.coordinates)
    if evolved and (
        values.ndim < 2 or values.shape[1] < 2 or field.place not in ("points", "cells")
    ):
        raise KernopError(
            f"{where} has no series of frames on the points or cells, so it cannot evolve. Give it "
            "a time axis after the sample axis, or a series of files; in Python, read with "
            f'timed="{name}".'
        )
    shape = values.shape if field.place == "sample" else values.shape[1 + evolved :]
    kind = (
        "vector" if name in config.vectors else "scalar" if name in config.invariant else field.kind
    )
    spatial = shape[field.timed and not evolved and field.place != "sample" :]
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
    return FieldSpec(name, shape, kind or "scalar", place, values.dtype.name, evolved=evolved)  # type: ignore[arg-type]


def _on_boundary(samples: Sequence[Sample], spec: FieldSpec) -> bool:
    found = False
    for sample in samples:
        domain, values = sample.domain, sample[spec.mark or spec.name]
        if spec.place != "points" or spec.evolved or len(values) != len(domain):
            return False
        used = values.reshape(len(values), -1).any(axis=1)
        if used.any():
            filled = domain.dim == domain.points.shape[1]
            if used.mean() > 0.75 or not filled or not on_wall(domain)[used].all():
                return False
            found = True
    return found
