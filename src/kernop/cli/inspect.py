from collections.abc import Sequence
from typing import Any

import numpy as np

from kernop.cli.flags import Data, Json, Names, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say, say_json, say_table
from kernop.geometry import Field
from kernop.io.domains import located
from kernop.io.part import FileSample
from kernop.io.reading import read_files

RANGES = ("samples", "min", "mean", "max")


def inspect(
    data: Data,
    /,
    *,
    fields: Names = None,
    json: Json = False,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Show how data files are read.

    Args:
        fields: Read only these arrays.
    """
    read = read_files(data, read_options(reading), fields, stride=stride, lenient=True)
    (say_json if json else _say_facts)(_facts(read.samples))


def _facts(samples: Sequence[FileSample]) -> dict[str, Any]:
    geometries, fields, skipped = set(), dict[str, dict[str, Any]](), {}
    for sample in samples:
        geometries.add((sample.domain.key, sample.targets.key))
        for name, field in sample.fields.items():
            _include(fields.setdefault(name, _field(field)), field.values)
        if sample.skipped:
            skipped[str(sample.path)] = dict(sample.skipped)
    first = samples[0]
    domain, grid = first.domain, first.domain.grid
    with located(first.name):
        spacing = domain.spacing[domain.weights > 0]
    return {
        "samples": len(samples),
        "geometries": len(geometries),
        "points": len(domain),
        "measure": domain.measure,
        "dim": domain.dim,
        "spacing": [float(spacing.min()), float(spacing.max())],
        "grading": float(spacing.max() / spacing.min()),
        "bounds": domain.bounds.tolist(),
        "grid": grid and {"shape": grid.shape, "layout": grid.layout},
        "cells": domain.cell_count or None,
        "output_points": None if first.output_domain is None else len(first.output_domain),
        "period": domain.period.tolist(),
        "fields": fields,
        "skipped": skipped,
    }


def _field(field: Field) -> dict[str, Any]:
    shape = field.values.shape
    return {
        "place": field.place,
        "shape": shape,
        "components": shape[(field.place != "sample") + field.timed :],
        "frames": shape[1] if field.timed else None,
        "kind": field.kind,
        "samples": 0,
        "min": np.inf,
        "mean": 0.0,
        "max": -np.inf,
    }


def _include(facts: dict[str, Any], values: np.ndarray) -> None:
    facts["samples"] += 1
    facts["min"] = min(facts["min"], float(values.min()))
    facts["mean"] += (float(values.mean(dtype=np.float64)) - facts["mean"]) / facts["samples"]
    facts["max"] = max(facts["max"], float(values.max()))


def _say_facts(facts: dict[str, Any]) -> None:
    varied = facts["geometries"] > 1
    geometry = f"{facts['geometries']} geometries; the first has" if varied else "one geometry:"
    parts = [counted(facts["points"], "point")]
    if grid := facts["grid"]:
        parts[0] += f" on a grid of {' × '.join(map(str, grid['shape']))} ({grid['layout']})"
    parts += [
        f"{facts[key]} {key.replace('_', ' ')}" for key in ("cells", "output_points") if facts[key]
    ]
    say(f"{counted(facts['samples'], 'sample')} on {geometry} {', '.join(parts)}")
    box = " × ".join(f"[{a:.6g}, {b:.6g}]" for a, b in zip(*facts["bounds"], strict=True))
    measure = ("Length", "Area", "Volume")[facts["dim"] - 1]
    period = f", period {facts['period']}" if any(facts["period"]) else ""
    say(f"{measure} {facts['measure']:.6g} within {box}{period}")
    finest, coarsest = facts["spacing"]
    say(f"Spacing {finest:.3g} to {coarsest:.3g}, a grading of {facts['grading']:.3g}")
    if facts["fields"]:
        say()
        rows = [
            [name, field["place"], _shape(field), *(field[key] for key in RANGES)]
            for name, field in facts["fields"].items()
        ]
        say_table(["field", "place", "shape", *RANGES], rows)
    alike: dict[tuple[str, ...], list[str]] = {}
    for path, reasons in facts["skipped"].items():
        alike.setdefault(tuple(reasons), []).append(path)
    for path, *others in alike.values():
        say(f"\nSkipped in {path}{f', and alike in {len(others)} more' if others else ''}:")
        for name, reason in facts["skipped"][path].items():
            say(f'  "{name}" {reason}')


def _shape(field: dict[str, Any]) -> str:
    notes = [field["kind"], field["frames"] and counted(field["frames"], "frame")]
    return ", ".join([" × ".join(map(str, field["shape"])) or "1", *filter(None, notes)])
