"""Turn one array file into samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Domain, Field, Grid, Sample
from kernop.geometry.sample import Place
from kernop.io.arrayfile import ArrayFile, quoted
from kernop.io.domains import located, sample_domains
from kernop.io.formats.stored import PICKLED
from kernop.io.grids import coarse_grid, placed_grid, subsample
from kernop.io.layout import Layout, Misfit, find_layout, place_of


class FileSample(Sample):
    """A sample that knows its file's arrays of `geometry`, and why others were `skipped`."""

    geometry: Mapping[str, np.ndarray]
    skipped: Mapping[str, str]

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.skipped:
            raise KernopError(_refusal(self.name, name, self.skipped[name], list(self.fields)))
        return super().__getitem__(name)


@dataclass(frozen=True)
class Request:
    """What to take from each file.

    Attributes:
        fields: The arrays that must be read, or None for all that fit.
        guides: The arrays that may give the grid where `fields` do not, or None for any.
        grid: The grid of a file that has only parameters.
        lenient: Skip the arrays with values that are not finite, which are otherwise refused.
        domains: The domains so far by their keys, so that equal geometries are one object.
    """

    fields: Sequence[str] | None = None
    guides: Sequence[str] | None = None
    stride: int = 1
    grid: Grid | None = None
    lenient: bool = False
    domains: dict[str, Domain] = field(default_factory=dict)


def read_samples(file: ArrayFile, request: Request) -> tuple[list[FileSample], dict[str, str]]:
    """The samples, and the reason for each array that they leave out."""
    named = request.fields is not None
    wanted = list(file.shapes if request.fields is None else request.fields)
    file.require(wanted if named else [n for n, why in file.unusable.items() if why is PICKLED])
    skipped = {name: why.reason for name, why in file.unusable.items()}
    for name in wanted:
        if name not in file.shapes:
            why = skipped.get(name, "is geometry, which every model sees. Leave it out.")
            raise KernopError(_refusal(str(file.path), name, why, list(file.shapes)))
    others = [n for n in file.shapes if request.guides is None or n in request.guides]
    layout = find_layout(file, wanted, others)

    places: dict[str, Place] = {}
    for name in wanted:
        try:
            places[name] = place_of(file, layout, name, named=named)
        except Misfit as reason:
            skipped[name] = str(reason)
            if named or len(skipped) == len(file.unusable) + len(wanted):
                rest = [other for other in file.shapes if other != name]
                raise KernopError(_refusal(str(file.path), name, str(reason), rest)) from None

    grid = _grid(file, layout, request, wanted)
    with located(file.path):
        coarse = grid and coarse_grid(grid, request.stride)
    domains = sample_domains(file, coarse, layout.count, request.domains)
    arrays = {}
    for name, place in places.items():
        values = file.load(name)
        if len(values) != layout.count:
            values = values[0]
        if grid is not None and place == "points":
            values = subsample(values, grid, request.stride)
        if request.lenient and (flaw := _not_finite(values)):
            skipped[name] = flaw
        else:
            arrays[name] = np.ascontiguousarray(values)

    samples = []
    for i, (domain, output_domain) in enumerate(domains):
        fields = {name: Field(values[i], places[name]) for name, values in arrays.items()}
        label = f"{file.path}, sample {i}"
        sample = FileSample(domain, fields, output_domain=output_domain, name=label)
        sample.geometry = {file.names[role]: a[i % len(a)] for role, a in file.geometry.items()}
        sample.skipped = skipped
        samples.append(sample)
    return samples, skipped


def _refusal(where: str, name: str, reason: str, rest: list[str]) -> str:
    listed = f" The other arrays are {quoted(rest)}." if rest else ""
    return f'{where}: "{name}" {reason}{listed}'


def _not_finite(values: np.ndarray) -> str:
    bad = [i for i, sample in enumerate(values) if not np.isfinite(sample).all()]
    if not bad:
        return ""
    return f"has values that are not finite in {len(bad)} of the samples, first in sample {bad[0]}."


def _grid(file: ArrayFile, layout: Layout, request: Request, wanted: list[str]) -> Grid | None:
    if layout.grid:
        with located(file.path):
            return placed_grid(layout.grid, file.options)
    if file.geometry and ("points" in file.geometry or request.grid is None):
        if request.stride != 1:
            raise KernopError(f"{file.path} has points, and --stride is for grids. Leave it out.")
        return None
    fields = [name for name in wanted if name not in file.scalars and file.shapes[name][1:]]
    if request.grid is None or (fields and not file.geometry):
        shapes = ", ".join(f'"{name}" {file.stored(name).shape}' for name in file.shapes)
        grid = f"a grid in {file.options.dim}D" if file.options.dim else "a grid"
        raise KernopError(
            f'{file.path} has neither "points" nor fields on {grid} (its arrays of numbers: '
            f"{shapes or 'none'}). Add the coordinates, or name them with --points."
        )
    with located(file.path):
        moved = file.options.extent or file.options.period or file.options.grid
        return placed_grid(request.grid.shape, file.options) if moved else request.grid
