from typing import Any

import numpy as np

from kernop.cli.flags import Data, Json, Names, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say, say_json, say_table
from kernop.geometry import Sample
from kernop.io.reading import Reading, read_files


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
    facts = _facts(read_files(data, read_options(reading), fields, stride=stride, lenient=True))
    (say_json if json else _say_facts)(facts)


def _facts(reading: Reading) -> dict[str, Any]:
    first = reading.samples[0]
    domain, grid = first.domain, first.domain.grid
    names = dict.fromkeys(name for sample in reading.samples for name in sample.fields)
    return {
        "samples": len(reading.samples),
        "geometries": len({(id(sample.domain), id(sample.targets)) for sample in reading.samples}),
        "points": len(domain),
        "measure": domain.measure,
        "dim": domain.dim,
        "bounds": domain.bounds.tolist(),
        "grid": grid and {"shape": grid.shape, "layout": grid.layout},
        "cells": None if domain.cells is None else len(domain.cells),
        "output_points": None if first.output_domain is None else len(first.output_domain),
        "period": domain.period.tolist(),
        "fields": {name: _field(name, [s for s in reading.samples if name in s]) for name in names},
        "skipped": {str(path): reasons for path, reasons in reading.skipped.items() if reasons},
    }


def _field(name: str, samples: list[Sample]) -> dict[str, Any]:
    field = samples[0].fields[name]
    return {
        "place": field.place,
        "components": field.values.shape[field.place != "sample" :],
        "samples": len(samples),
        "min": float(min(sample[name].min() for sample in samples)),
        "mean": float(np.mean([sample[name].mean(dtype=np.float64) for sample in samples])),
        "max": float(max(sample[name].max() for sample in samples)),
    }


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
    if facts["fields"]:
        say()
        rows = [
            [
                name,
                *(field | {"components": " × ".join(map(str, field["components"])) or 1}).values(),
            ]
            for name, field in facts["fields"].items()
        ]
        say_table(["field", *next(iter(facts["fields"].values()))], rows)
    for path, reasons in facts["skipped"].items():
        say(f"\nSkipped in {path}:")
        for name, reason in reasons.items():
            say(f'  "{name}" {reason}')
