"""Draw one scalar function on a domain of any kind."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from kernop.geometry import Domain
from kernop.geometry.simplices import cell_corners
from kernop.plot import slices
from kernop.plot.windows import Box, close_up, within

MOST_MARKERS = 50_000
CURVE_WIDTH = 3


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

    def simplices(self) -> Float[np.ndarray, "simplex corner dim+1"]:
        """The coordinates of each corner, followed by the value there."""
        domain, cells = self.domain, self.domain.cells
        assert cells is not None
        values = self.values[domain.parents, None] if self.on_cells else self.values[cells]
        corners = cell_corners(domain.points, cells, domain.period)
        return np.dstack([corners, np.broadcast_to(values, cells.shape)])


def draw(figure: Figure, place: SubplotSpec, panel: Panel) -> None:
    panel = _flattened(panel)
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
    bar.ax.yaxis.get_offset_text().set(fontsize=8, horizontalalignment="left")
    window = close_up(panel.domain)
    if dim == 3:
        _space(axes, panel, scale, panel.domain.bounds if window is None else window)
    elif window is None:
        _plane(axes, panel, scale, panel.domain.bounds)
    else:
        _plane(axes, panel, scale, window)
        axes.set(xlim=window[:, 0], ylim=window[:, 1])
        whole = axes.inset_axes((0.75, 0.01, 0.24, 0.24), xticks=[], yticks=[], anchor="SE")
        _plane(whole, panel, scale, panel.domain.bounds, marker_area=1000)
        whole.plot(window[[0, 1, 1, 0, 0], 0], window[[0, 0, 1, 1, 0], 1], "k", linewidth=0.6)


def _flattened(panel: Panel) -> Panel:
    """A mesh one cell thick, as finite-volume codes store a 2D case, becomes its middle plane."""
    domain = panel.domain
    if domain.cells is None or domain.dim < 3:
        return panel
    ends = np.abs(domain.points - domain.bounds[:, None]) <= 1e-4 * np.ptp(domain.bounds, axis=0)
    thin = np.flatnonzero(ends.any(axis=0).all(axis=0)).tolist()
    if len(thin) != 1:
        return panel
    faces = slices.section(panel.simplices(), thin[0], domain.bounds[:, thin[0]].mean())
    corners = np.delete(faces, thin[0], axis=2).reshape(-1, 3)
    plane = Domain(corners[:, :2], np.arange(len(corners)).reshape(-1, 3))
    return replace(panel, domain=plane, values=corners[:, 2], on_cells=False)


def _plane(
    axes: Any, panel: Panel, scale: ScalarMappable, box: Box, marker_area: float = 20_000
) -> None:
    domain = panel.domain
    style: dict[str, Any] = {"norm": scale.norm, "cmap": scale.cmap, "rasterized": True}
    if domain.grid is not None:
        values = panel.values.reshape(domain.grid.shape).T
        axes.pcolormesh(*domain.grid.axes, values, shading="nearest", **style)
    elif domain.cells is None:
        _scatter(axes, panel, scale, np.flatnonzero(within(box, domain.points)), marker_area)
    elif domain.dim == 1:
        axes.add_collection(_curve(LineCollection, panel, scale))
        axes.autoscale_view()
    else:
        x, y, values = panel.simplices().reshape(-1, 3).T
        triangles = np.arange(len(x)).reshape(-1, 3)
        axes.tripcolor(x, y, triangles, values, shading="gouraud", **style)
        axes.margins(0)
    sides = np.ptp(box, axis=0)
    axes.set_aspect("equal" if sides.max() < 10 * sides.min() else "auto")


def _space(axes: Any, panel: Panel, scale: ScalarMappable, box: Box) -> None:
    domain = panel.domain
    if domain.grid is not None:
        _fill(axes, slices.of_grid(domain.points, panel.values, domain.grid.shape), scale)
    elif domain.cells is None:
        shown = np.flatnonzero(within(box, domain.points))
        if len(shown) > slices.FEWEST_POINTS and domain.dim == 3:
            shown = shown[slices.of_points(domain.points[shown], box)]
        _scatter(axes, panel, scale, shown, 20_000, depthshade=False)
    elif domain.dim == 1:
        axes.add_collection3d(_curve(Line3DCollection, panel, scale))
    else:
        faces = panel.simplices()
        faces = slices.refined(slices.of_tetrahedra(faces, box) if domain.dim == 3 else faces, box)
        _fill(axes, faces, scale)
    axes.view_init(elev=25, azim=-50)
    sides = np.ptp(box, axis=0)
    sides = np.maximum(sides, 0.1 * sides.max() or 1)
    xlim, ylim, zlim = (box.mean(axis=0) + np.outer([-0.52, 0.52], sides)).T
    axes.set(xlim=xlim, ylim=ylim, zlim=zlim)
    axes.set_box_aspect(sides, zoom=0.9)
    for axis, side in zip("xyz", sides, strict=True):
        axes.locator_params(axis, nbins=int(np.ceil(3 * side / sides.max())), min_n_ticks=1)


def _fill(axes: Any, faces: slices.Faces, scale: ScalarMappable) -> None:
    colours = scale.to_rgba(faces[..., 3].mean(axis=1))
    axes.add_collection3d(
        Poly3DCollection(faces[..., :3], facecolors=colours, antialiased=False, rasterized=True)
    )


def _curve(collection: type, panel: Panel, scale: ScalarMappable) -> Any:
    segments = panel.simplices()
    colours = scale.to_rgba(segments[..., -1].mean(axis=1))
    return collection(segments[..., :-1], colors=colours, linewidths=CURVE_WIDTH, capstyle="round")


def _scatter(
    axes: Any, panel: Panel, scale: ScalarMappable, shown: np.ndarray, area: float, **style: Any
) -> None:
    shown = np.random.default_rng(0).permutation(shown)[:MOST_MARKERS]
    size = np.clip(area / len(shown), 1, 30)
    colours = scale.to_rgba(panel.values[shown])
    axes.scatter(*panel.points[shown].T, c=colours, s=size, linewidths=0, rasterized=True, **style)
