"""Figures of what a model has learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from kernop.geometry import Domain, Grid, Sample
from kernop.geometry.nodes import nystrom_nodes
from kernop.learn import Surrogate, fields
from kernop.learn.inspection import source_near
from kernop.plot.figures import arrange, components, in_rows
from kernop.plot.panels import Panel

TICKS = 200


def kernel_figure(
    model: Surrogate, sample: Sample, sources: Sequence[ArrayLike] | None = None
) -> Figure:
    """A `green` model's kernel: whole on a line, or else κ(·, y) for some `sources` y."""
    panels, frame = [], model.codec.frame
    for output in model.outputs:
        for given in _input_fields(model):
            title = f"{given} → {output}"
            if frame.dim == 1 and not sources:
                square = Grid((TICKS, TICKS), frame.lower * 2, frame.upper * 2)
                values = model.kernel(square.axes[0], square.axes[1], output, given)
                values = values.reshape(TICKS**2, *values.shape[2:])
                panels += components(f"{title}: κ(x, y)", Domain.from_grid(square), values)
                continue
            for y in sources or _some_sources(sample):
                values = model.kernel(sample.targets.points, y, output, given)[:, 0]
                panels += components(f"{title}: κ(·, {_text(y)})", sample.targets, values)
    return arrange(in_rows([_signed(panel) for panel in panels]), "The learnt kernel")


def response_figure(
    model: Surrogate, sample: Sample, sources: Sequence[ArrayLike] | None = None
) -> Figure:
    """How each output responds to a change of each input field at some `sources`."""
    panels = []
    for given in _input_fields(model):
        for y in sources or _some_sources(sample):
            responses, (_, _, y) = (
                model.response(sample, y, given),
                source_near(model, sample, given, y),
            )
            for spec in model.description.outputs:
                title = f"δ{spec.name} / δ{given}{_text(y)}"
                on_cells = fields.on_cells(sample, spec)
                panels += components(title, sample.targets, responses[spec.name], on_cells)
    return arrange(in_rows([_signed(panel) for panel in panels]), sample.name)


def _input_fields(model: Surrogate) -> list[str]:
    """With none, the model itself says what is wrong."""
    return list(dict.fromkeys(spec.name for spec in model.codec.value_specs)) or [""]


def _some_sources(sample: Sample) -> np.ndarray:
    return sample.domain.points[nystrom_nodes(sample.domain, 4).indices]


def _text(point: ArrayLike) -> str:
    return f"({', '.join(f'{x:.3g}' for x in np.ravel(point))})"


def _signed(panel: Panel) -> Panel:
    reach = float(np.quantile(abs(panel.values), 0.999))
    line = panel.domain.points.shape[1] == 1
    return panel if line else replace(panel, limits=(-reach, reach), colours="RdBu_r")
