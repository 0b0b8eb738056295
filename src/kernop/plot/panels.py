"""Draw one scalar function on a domain of any kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from kernop.geometry import Domain

MOST_MARKERS = 50_000
MOST_SLICE_TICKS = 64


@dataclass(frozen=True)
class Panel:
    """Values on the points of `domain`, or on its cells. `limits` bound the scale of values."""

    title: str
    domain: Domain
    values: Float[np.ndarray, " point"]
    on_cells: bool = False
    limits: tuple[float, float] | None = None
    colours: str = "viridis"

    @property
    def points(self) -> Float[np.ndarray, "point dim"]:
        return (self.domain.cell_centres() if self.on_cells else self.domain).points


def draw(figure: Figure, place: SubplotSpec, panel: Panel) -> None:
    dim = panel.domain.points.shape[1]
    axes = figure.add_subplot(place, projection="3d" if dim == 3 else None)
    axes.set_title(panel.title, parse_math=False, fontsize=10)
    axes.tick_params(labelsize=8)
    if dim == 1:
        order = np.argsort(panel.points[:, 0])
        axes.plot(panel.points[order, 0], panel.values[order])
        if panel.limits and panel.limits[0] < panel.limits[1]:
            axes.update_datalim([(panel.points[0, 0], limit) for limit in panel.limits])
        return
    norm = Normalize(*panel.limits or (panel.values.min(), panel.values.max()))
    scale = ScalarMappable(norm, panel.colours)
    # The colour bar widens the scale of a constant field, so it comes before the colours.
    bar = figure.colorbar(scale, ax=axes, shrink=0.8, pad=0.12 if dim == 3 else 0.03)
    bar.ax.tick_params(labelsize=8)
    (_plane if dim == 2 else _space)(axes, panel, scale)


def _plane(axes: Any, panel: Panel, scale: ScalarMappable) -> None:
    grid, cells = panel.domain.grid, panel.domain.cells
    style: dict[str, Any] = {"norm": scale.norm, "cmap": scale.cmap, "rasterized": True}
    if grid is not None:
        x, y = grid.axes
        axes.pcolormesh(x, y, panel.values.reshape(grid.shape).T, shading="nearest", **style)
    elif cells is not None and cells.shape[1] == 3:
        x, y = panel.domain.points.T
        if panel.on_cells:
            axes.tripcolor(x, y, cells, facecolors=panel.values, **style)
        else:
            axes.tripcolor(x, y, cells, panel.values, shading="gouraud", **style)
        axes.margins(0)
    else:
        _scatter(axes, panel, scale)
    sides = np.ptp(panel.domain.bounds, axis=0)
    axes.set_aspect("equal" if sides.max() < 10 * sides.min() else "auto")


def _space(axes: Any, panel: Panel, scale: ScalarMappable) -> None:
    domain = panel.domain
    if domain.grid is not None:
        faces, values = _middle_slices(domain, domain.grid.shape, panel.values)
        axes.view_init(elev=25, azim=-50)
    elif domain.cells is not None and domain.cells.shape[1] == 3:
        faces = domain.points[domain.cells]
        values = panel.values if panel.on_cells else panel.values[domain.cells].mean(axis=1)
    else:
        faces = None
        _scatter(axes, panel, scale, depthshade=False)
    if faces is not None:
        colours = scale.to_rgba(values)
        surface = Poly3DCollection(faces, facecolors=colours, antialiased=False, rasterized=True)
        axes.add_collection3d(surface)
    axes.locator_params(nbins=3)
    sides = np.ptp(domain.bounds, axis=0)
    axes.set_box_aspect(np.maximum(sides, 0.1 * sides.max() or 1), zoom=0.9)


def _middle_slices(
    domain: Domain, shape: tuple[int, ...], values: Float[np.ndarray, " point"]
) -> tuple[Float[np.ndarray, "face 4 3"], Float[np.ndarray, " face"]]:
    """The quadrilaterals of the three planes through a grid's middle, and their mean values."""
    numbers = np.arange(len(domain)).reshape(shape)
    ticks = [np.linspace(0, n - 1, min(n, MOST_SLICE_TICKS)).round().astype(int) for n in shape]
    numbers = numbers[np.ix_(*ticks)]
    quads = []
    for axis in range(3):
        plane = numbers.take(numbers.shape[axis] // 2, axis)
        corners = [plane[:-1, :-1], plane[1:, :-1], plane[1:, 1:], plane[:-1, 1:]]
        quads.append(np.stack(corners, axis=-1).reshape(-1, 4))
    faces = np.concatenate(quads)
    return domain.points[faces], values[faces].mean(axis=1)


def _scatter(axes: Any, panel: Panel, scale: ScalarMappable, **style: Any) -> None:
    shown = np.random.default_rng(0).permutation(len(panel.values))[:MOST_MARKERS]
    size = np.clip(20_000 / len(shown), 1, 30)
    colours = scale.to_rgba(panel.values[shown])
    axes.scatter(*panel.points[shown].T, c=colours, s=size, linewidths=0, rasterized=True, **style)
