"""How a sample's fields become rows of numbers, and back."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Domain, Sample
from kernop.geometry.extension import extension
from kernop.geometry.places import BothPlaces, both_places
from kernop.learn.specs import FieldSpec, label
from kernop.nn.rows import Rows, joined, mapped, scaled

# Values that take the place of a sample's own: one frame of a series, or tensors.
Given = Mapping[str, Rows]
NONE: Given = MappingProxyType({})


def on_cells(sample: Sample, spec: FieldSpec) -> bool:
    """Outputs that lay on cells in training do so wherever there are cells."""
    return spec.place == "cells" and sample.targets.cell_count > 0


def domain_of(sample: Sample, spec: FieldSpec) -> Domain:
    return sample.targets.cell_centres() if on_cells(sample, spec) else sample.targets


def mixed(sample: Sample, outputs: Sequence[FieldSpec]) -> BothPlaces | None:
    both = len({on_cells(sample, spec) for spec in outputs}) > 1
    return both_places(sample.targets) if both else None


def targets_of(sample: Sample, outputs: Sequence[FieldSpec]) -> Domain:
    both = mixed(sample, outputs)
    return both.domain if both else domain_of(sample, outputs[0])


def frames(sample: Sample, spec: FieldSpec) -> np.ndarray:
    """An evolved field with its time axis, which a lone state may lack."""
    values = sample[spec.name]
    lone = not sample.fields[spec.name].timed and values[0].size == spec.size
    return values[:, None] if lone else values


def state(sample: Sample, specs: Sequence[FieldSpec], frame: int) -> dict[str, np.ndarray]:
    return {spec.name: frames(sample, spec)[:, frame] for spec in specs if spec.evolved}


def values_of(sample: Sample, spec: FieldSpec, given: Given = NONE) -> Rows:
    if spec.name in given:
        return given[spec.name]
    return frames(sample, spec)[:, 0] if spec.evolved else sample[spec.name]


def input_rows(
    sample: Sample, specs: Sequence[FieldSpec], reach: float, given: Given = NONE
) -> Rows:
    """On the points. `reach` is that of values on the boundary."""
    columns, domain = [np.empty((len(sample.domain), 0))], sample.domain
    for spec in specs:
        values = values_of(sample, spec, given)
        if (sample.fields.get(spec.name) or spec).place == "cells":
            rows = mapped(
                _rows(sample, spec, values, domain.cell_count, "the cells"), domain.cell_means
            )
        else:
            rows = _rows(sample, spec, values, len(domain), "the sample's points")
        if spec.mark:
            rows = scaled(rows, marked(sample, spec.mark)[:, None])
        columns.append(mapped(rows, extension(domain, reach)) if spec.boundary else rows)
    return joined(columns)


def marked(sample: Sample, name: str) -> np.ndarray:
    values = sample[name]
    return np.count_nonzero(values.reshape(len(values), -1), axis=1) > 0


def constant_row(sample: Sample, specs: Sequence[FieldSpec], given: Given = NONE) -> Rows:
    rows = (
        _rows(sample, s, values_of(sample, s, given)[None], 1, "the whole sample") for s in specs
    )
    return joined([np.empty((1, 0)), *rows])


def output_rows(sample: Sample, specs: Sequence[FieldSpec], given: Given = NONE) -> Rows:
    """On `targets_of`. If those are points and cells, each field is interpolated to the other."""
    both, columns = mixed(sample, specs), []
    for spec in specs:
        place = "the cells" if on_cells(sample, spec) else "the points of the outputs"
        rows = _rows(
            sample, spec, values_of(sample, spec, given), len(domain_of(sample, spec)), place
        )
        columns.append(mapped(rows, both.spread[on_cells(sample, spec)]) if both else rows)
    return joined([np.empty((len(columns[0]), 0)), *columns])


def split(rows: Rows, specs: Sequence[FieldSpec]) -> list[Rows]:
    ends = np.cumsum([spec.size for spec in specs]).tolist()
    return [rows[:, end - spec.size : end] for spec, end in zip(specs, ends, strict=True)]


def _rows(sample: Sample, spec: FieldSpec, values: Rows, count: int, place: str) -> Rows:
    shapes = ([n for n in shape if n != 1] for shape in (values.shape[1:], spec.shape))
    if tuple(values.shape[:1]) != (count,) or next(shapes) != next(shapes):
        whole = spec.place == "sample"
        raise KernopError(
            f'{label(sample)}: field "{spec.name}" has shape {tuple(values.shape[whole:])}, but '
            f"the model needs {(count, *spec.shape)[whole:]}, for {place}. Give it in that shape."
        )
    return values.reshape(count, spec.size)
