"""Decide from shapes alone how many samples a file has, and where each array lies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from kernop.errors import KernopError
from kernop.geometry import Grid
from kernop.geometry.sample import Place
from kernop.io.arrayfile import ArrayFile, Shape
from kernop.io.grids import FEW, grid_shape

# Beyond this, an array of half the points' length or more is likelier a field of the wrong length.
MANY_PARAMETERS = 16


@dataclass(frozen=True)
class Layout:
    """`axes` are those that follow the sample axis in each place; the first place wins a tie."""

    count: int
    grid: Shape | None
    axes: dict[Place, Shape]


class Misfit(Exception):
    """An array that lies nowhere. The text continues a sentence about it."""


def find_time_axes(file: ArrayFile, grid: Grid | None) -> None:
    """Take the time axis out of the shapes of the timed arrays that have one.

    `grid` is a model's. An array that begins with it, or with the points, is a single frame.
    """
    known = [rows.shape[1:2] for role, rows in file.geometry.items() if role != "weights"]
    if grid is not None and "points" not in file.geometry:
        known.append(grid.shape)
    dim = 1 if "points" in file.geometry else file.options.dim
    for name in set(file.options.timed or ()) & file.shapes.keys() - file.scalars:
        count, shape = file.shapes[name][0], file.shapes[name][1:]
        early, late = (any(shape[i : i + len(axes)] == axes for axes in known) for i in (0, 1))
        components = dim is not None and len(shape) == dim + 1 and shape[-1] <= FEW
        if late or not (
            (early and "points" in file.geometry) or components or len(shape) <= (dim or 1)
        ):
            file.shapes[name] = (count, *shape[1:])
            file.series.add(name)


def find_layout(file: ArrayFile, wanted: Sequence[str], others: Sequence[str]) -> Layout:
    """The `wanted` arrays decide; `others` settle what those leave open."""
    axes: dict[Place, Shape] = {
        place: file.geometry[place].shape[1:2]
        for place in ("points", "output_points", "cells")
        if place in file.geometry
    }
    count = _count(file, wanted, others, axes)
    if "points" in axes:
        return Layout(count, None, axes)
    dim = file.options.dim
    if "output_points" in axes and (coordinates := file.geometry["output_points"].shape[-1]) > 1:
        dim = dim or coordinates  # on a line, a short array could still be parameters
    for names in (wanted, others):
        shapes = {
            name: file.shapes[name][1:]
            for name in names
            if name not in file.scalars and file.shapes[name][0] == count
        }
        inputs = {n: s for n, s in shapes.items() if s[:1] != axes.get("output_points")}
        if names is wanted and not inputs:  # inputs on the grid may be as long as the outputs
            inputs = {n: s for n, s in shapes.items() if len(s) == (dim or 1) and s[-1] > FEW}
        if grid := grid_shape(file, inputs, dim):
            return Layout(count, grid, {"points": grid, **axes})
    return Layout(count, None, axes)


def _count(
    file: ArrayFile, wanted: Sequence[str], others: Sequence[str], axes: dict[Place, Shape]
) -> int:
    """That of the geometry, or else the first axis that most values share, fields first."""
    counts = {file.names[role]: len(a) for role, a in file.geometry.items() if len(a) > 1}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f'"{name}" {count}' for name, count in counts.items())
        raise KernopError(
            f"{file.path}: the numbers of samples differ ({listed}). Give each of these arrays "
            "one entry for each sample, or no sample axis."
        )
    if counts:
        return max(counts.values())
    shapes = [file.shapes[name] for name in wanted]
    if all(shape[0] == 1 and len(shape) == 2 for shape in shapes):  # perhaps MATLAB's rows
        shapes += [file.shapes[name] for name in others if file.shapes[name][1:2] in axes.values()]
    votes: Counter[int] = Counter()
    for shape in [shape for shape in shapes if shape[1:2] in axes.values()] or shapes:
        votes[shape[0]] += prod(shape)
    if not votes and not axes:
        for name in others:
            votes[file.shapes[name][0]] += prod(file.shapes[name])
    return max(votes, key=votes.__getitem__, default=1)


def place_of(file: ArrayFile, layout: Layout, name: str, *, named: bool) -> Place:
    """Where the array lies. `named` says that the user asked for it."""
    shape, stored = file.shapes[name], file.stored(name).shape
    sizes = [prod(axes) for axes in layout.axes.values()]
    declared = name in file.scalars
    if shape == (1, layout.count) and (named or declared or layout.count not in sizes):
        shape = (layout.count,)
    axis = file.options.sample_axis or "first"
    if shape[0] != layout.count:
        raise Misfit(
            f"has shape {stored}, whose {axis} axis does not count the {layout.count} samples. "
            "Give it one entry for each, or check --sample-axis."
        )
    if declared:
        return "sample"
    for place, axes in layout.axes.items():
        if shape[1 : 1 + len(axes)] == axes:
            return place
    fits = " or ".join(
        f"{axes} for the {'grid' if layout.grid and place == 'points' else place.replace('_', ' ')}"
        for place, axes in layout.axes.items()
    )
    points = sizes[0] if sizes else 0
    if len(shape) > 2 or (prod(shape[1:]) > MANY_PARAMETERS and 2 * shape[1] >= points):
        raise Misfit(
            f"has shape {stored}, which fits no set of points: one sample must begin with "
            f"{fits or 'the axes of a grid'}. Repair it, or if it holds parameters, "
            f"pass --scalars {name}."
        )
    if layout.count == points > 1:
        other = "last" if axis == "first" else "first"
        raise KernopError(
            f'{file.path}: "{name}" has shape {stored}, and there are {points} points, so it may '
            f"hold parameters of each sample or values at each point. For parameters pass "
            f"--scalars {name}; a field needs a sample axis (or --sample-axis {other})."
        )
    return "sample"
