"""Arrange the panels of a sample, or of a prediction beside the truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from kernop.errors import KernopError
from kernop.geometry import Domain, Sample
from kernop.plot.panels import Panel, draw

COLUMNS = 4
MOST_COMPONENTS = 4


def sample_figure(sample: Sample, fields: Iterable[str] | None = None) -> Figure:
    """A panel for each component of each field, with the parameters in the heading."""
    names = list(sample.fields if fields is None else fields)
    panels = _field_panels(sample, names)
    if not panels:
        panels = [Panel("weights", sample.domain, sample.domain.weights)]
    return arrange(in_rows(panels), _heading(sample, names))


def comparison_figure(
    sample: Sample, prediction: Mapping[str, np.ndarray], inputs: Sequence[str] = ()
) -> Figure:
    """The inputs, and for each output the truth (if `sample` has it), prediction and error."""
    rows = []
    for name, values in prediction.items():
        on_cells = name in sample and sample.fields[name].place == "cells"
        on_cells |= len(values) != len(sample.targets)
        domain = sample.domain if on_cells else sample.targets
        predicted = components(name, domain, values, on_cells)
        if name not in sample:
            rows += [[replace(panel, title=f"{panel.title}: prediction")] for panel in predicted]
            continue
        if sample[name].size != values.size:
            raise KernopError(
                f'{sample.name}: field "{name}" has shape {sample[name].shape}, but its prediction '
                f"has {values.shape}. Give the data the fields that the model was trained on."
            )
        true = components(name, domain, sample[name].reshape(values.shape), on_cells)
        rows += [comparison(*pair) for pair in zip(true, predicted, strict=True)]
    given = _field_panels(sample, inputs)
    if len(given) + sum(map(len, rows)) <= COLUMNS:
        rows = [given + [panel for row in rows for panel in row]]
    else:
        rows = in_rows(given) + rows
    return arrange(rows, _heading(sample, inputs))


def comparison(true: Panel, predicted: Panel) -> list[Panel]:
    """The two on one scale, and their difference."""
    both = np.concatenate([true.values, predicted.values])
    limits = (both.min(), both.max())
    error = predicted.values - true.values
    worst = np.abs(error).max()
    return [
        replace(true, title=f"{true.title}: truth", limits=limits),
        replace(predicted, title=f"{true.title}: prediction", limits=limits),
        replace(
            true,
            title=f"{true.title}: error",
            values=error,
            limits=(-worst, worst),
            colours="RdBu_r",
        ),
    ]


def _field_panels(sample: Sample, names: Iterable[str]) -> list[Panel]:
    panels = []
    for name in names:
        values, place = sample[name], sample.fields[name].place
        if place != "sample":
            domain = sample.targets if place == "output_points" else sample.domain
            panels += components(name, domain, values, on_cells=place == "cells")
    return panels


def components(
    name: str, domain: Domain, values: np.ndarray, on_cells: bool = False
) -> list[Panel]:
    """Of many components, a few evenly spaced ones."""
    columns = values.reshape(len(values), -1).T
    shown = np.linspace(0, len(columns) - 1, min(len(columns), MOST_COMPONENTS)).round().astype(int)
    panels = []
    for i in shown:
        index = ", ".join(map(str, np.unravel_index(i, values.shape[1:])))
        title = name if len(columns) == 1 else f"{name}[{index}]"
        panels.append(Panel(title, domain, columns[i], on_cells))
    return panels


def _heading(sample: Sample, names: Iterable[str]) -> str:
    parameters = [
        f"{name} = {np.array2string(sample[name], precision=3, threshold=6)}"
        for name in names
        if sample.fields[name].place == "sample"
    ]
    return "\n".join(filter(None, [sample.name, ", ".join(parameters)]))


def in_rows(panels: list[Panel]) -> list[list[Panel]]:
    return [panels[i : i + COLUMNS] for i in range(0, len(panels), COLUMNS)]


def arrange(rows: list[list[Panel]], heading: str = "") -> Figure:
    """Draw rows of panels under a heading."""
    columns = max(map(len, rows))
    figure = Figure(figsize=(max(3.8 * columns, 6), 3.1 * len(rows) + 0.4), layout="constrained")
    places = figure.add_gridspec(len(rows), columns)
    for i, row in enumerate(rows):
        for j, panel in enumerate(row):
            draw(figure, places[i, j], panel)
    figure.suptitle(heading, parse_math=False, fontsize=10)
    return figure
