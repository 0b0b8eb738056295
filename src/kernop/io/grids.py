"""The grid of a file without points: its shape, its box, and every n-th point of it."""

from dataclasses import replace
from math import prod

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Grid
from kernop.io.arrayfile import ArrayFile, Shape
from kernop.io.options import ReadOptions

# An axis this short may hold the components of a vector as well as points of a grid.
FEW = 3


def grid_shape(file: ArrayFile, fields: dict[str, Shape], dim: int | None) -> Shape | None:
    """The grid of the largest of `fields`, whose shapes are those of one sample."""
    fields = {name: shape for name, shape in fields.items() if len(shape) >= (dim or 1)}
    if not fields:
        return None
    name = max(fields, key=lambda name: prod(fields[name]))
    shape = fields[name]
    if dim:
        return shape[:dim]
    subject = f'{file.path}: "{name}" has shape {file.stored(name).shape}'
    whole = [other[1:] for other in file.shapes.values() if other[0] == file.shapes[name][0]]
    for axes in (2, 3):
        settled = shape[:axes] in whole and len(shape) > axes and shape[axes - 1] > FEW
        if settled and max(shape[axes:]) <= FEW:
            return shape[:axes]
    if len(shape) > 3 or shape[-1] <= FEW:
        parameters = f", or --scalars {name} if it holds parameters" if len(shape) == 1 else ""
        raise KernopError(
            f"{subject}, and its last axis may be channels or an axis of the grid. Give the number "
            f"of grid axes with --dim{parameters}. If the file has coordinates, use --points NAME."
        )
    for other, start in fields.items():
        if len(start) < len(shape) and shape[: len(start)] == start:
            remedy = f'--scalars {other} if "{other}" holds parameters' if len(start) == 1 else ""
            raise KernopError(
                f'{subject} and "{other}" has {file.stored(other).shape}, which allows two grids. '
                f"Pass --dim {len(start)} if later axes are channels, or "
                f"{remedy or f'--dim {len(shape)}'}."
            )
    return shape


def placed_grid(shape: Shape, options: ReadOptions) -> Grid:
    """A grid of this shape in the box that `extent` and `period` describe."""
    dim = len(shape)
    extent, period = options.extent or (0, 1), options.period or (0,)
    if len(extent) not in (2, 2 * dim):
        raise KernopError(
            f"--extent {','.join(f'{end:g}' for end in extent)} does not fit a grid in {dim}D. "
            "Give a lower and an upper end, once or for each axis, as in --extent 0,2,0,1."
        )
    if len(period) not in (1, dim):
        raise KernopError(
            f"--period has {len(period)} values for a grid in {dim}D. Give 1 or {dim}."
        )
    lower, upper = np.broadcast_to(np.reshape(extent, (-1, 2)), (dim, 2)).T
    periodic = np.greater(period, 0)
    spanned = np.where(periodic, lower + period, upper)
    if options.extent and not np.allclose(spanned - lower, upper - lower, rtol=1e-4, atol=0):
        raise KernopError(
            f"A periodic grid spans its period {period}, but --extent gives the lengths "
            f"{tuple((upper - lower).tolist())}. Make them agree."
        )
    layout = options.grid or ("open" if periodic.any() else "nodes")
    return Grid(shape, tuple(lower), tuple(spanned), layout)


def coarse_grid(grid: Grid, stride: int) -> Grid:
    """The grid on the same box with `stride` times the spacing."""
    ends = int(grid.layout == "nodes")
    common = np.gcd.reduce([n - ends for n in grid.shape])
    if common % stride:
        fitting = ", ".join(str(s) for s in range(1, common + 1) if common % s == 0)
        hint = " If the grid omits its far end, pass --grid open." if ends else ""
        raise KernopError(
            f"--stride {stride} does not reach the far end of the grid of shape {grid.shape}. "
            f"The strides that do are {fitting}.{hint}"
        )
    return replace(grid, shape=tuple((n - ends) // stride + ends for n in grid.shape))


def subsample(values: np.ndarray, grid: Grid, stride: int) -> np.ndarray:
    """Take fields (sample, *grid.shape, ...) to the points of `coarse_grid`.

    With an even stride a coarse cell's centre lies between two fine ones, and gets their mean.
    """
    for axis in range(1, len(grid.shape) + 1):
        before = (slice(None),) * axis
        if grid.layout != "cells":
            values = values[*before, ::stride]
        elif stride % 2:
            values = values[*before, stride // 2 :: stride]
        else:
            left, right = (values[*before, i::stride] for i in (stride // 2 - 1, stride // 2))
            values = left / 2 + right / 2
    return values
