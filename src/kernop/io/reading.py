"""Read data files as one dataset."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import fields as dataclass_fields
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, Protocol, cast

from kernop.errors import KernopError
from kernop.geometry import Dataset, Grid
from kernop.io.arrayfile import ArrayFile
from kernop.io.atomic import PathLike
from kernop.io.formats import FORMATS
from kernop.io.kinds import READERS, ending, with_extra
from kernop.io.options import ReadOptions
from kernop.io.part import FileSample, Part, Request
from kernop.io.paths import expand
from kernop.io.samples import array_part
from kernop.io.snapshots import snapshot_parts

# Data up to this size are read at once, so that bad values are found before any long work.
HELD_BYTES = 2**27


class Trained(Protocol):
    """What reading needs to know of a model."""

    @property
    def inputs(self) -> tuple[str, ...]: ...
    @property
    def outputs(self) -> tuple[str, ...]: ...
    @property
    def read_options(self) -> Mapping[str, Any]: ...
    @property
    def grid(self) -> Grid | None: ...


@dataclass(frozen=True)
class Reading:
    """Samples, the options that read them, and the parts that they come from in turn."""

    samples: Sequence[FileSample]
    options: ReadOptions
    parts: list[Part]

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.samples, options=self.options.given())

    @property
    def files(self) -> list[Path]:
        """All that the samples are read from."""
        return [file for part in self.parts for file in part.files]


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    fields: str | Iterable[str] | None = None,
    stride: int = 1,
    like: Trained | None = None,
    **options: Any,
) -> Dataset:
    """Read files, folders or patterns, with the `options` of `ReadOptions`.

    Args:
        fields: The arrays to read; nothing else in the files then matters. By default, all that
            fit the samples.
        stride: Keep every n-th point of a grid.
        like: A model. Its kept options become the defaults, and its fields are read.
    """
    known = [option.name for option in dataclass_fields(ReadOptions)]
    if unknown := options.keys() - known:
        raise KernopError(f'"{min(unknown)}" is no option of reading. Use: {", ".join(known)}.')
    names = [fields] if isinstance(fields, str) else fields
    return read_files(paths, ReadOptions(**options), names, stride=stride, like=like).dataset


def read_files(
    paths: PathLike | Iterable[PathLike],
    options: ReadOptions,
    fields: Iterable[str] | None = None,
    *,
    stride: int = 1,
    like: Trained | None = None,
    lenient: bool = False,
) -> Reading:
    """As `read`, with all that it learns. `lenient` skips arrays that are not finite."""
    if stride < 1:
        raise KernopError(f"--stride is {stride}. It must be at least 1.")
    names = None if fields is None else list(dict.fromkeys(fields))
    request = Request(options, fields=names, stride=stride, lenient=lenient)
    if like is not None:
        kept = ReadOptions(**like.read_options)
        request = replace(request, kept=kept, guides=like.outputs, grid=like.grid)
        if names is None:
            request = replace(request, fields=like.inputs, optional=like.outputs)
    files = expand(paths)
    if options.parameters is None:
        parts = list(_parts(files, request))
    else:
        tables = with_extra("tables.parameters", options.parameters)
        parts = tables.with_parameters(options.parameters, files, request, _parts)
    samples = _samples(parts)

    # What the first file settled is kept, since a model's later files may not settle it.
    first = samples[0]
    on = {p: tuple(n for n, f in first.fields.items() if f.place == p) for p in ("sample", "cells")}
    cell_data = on["cells"] if first.steps else None
    found = ReadOptions(dim=first.domain.points.shape[1], scalars=on["sample"], cell_data=cell_data)
    return Reading(samples, found.over(request.settled), parts)


def _parts(files: list[Path], request: Request) -> Iterator[Part]:
    for path in files:
        if ending(path) not in (*FORMATS, *READERS):
            raise KernopError(
                f"{path} does not have the ending of a data file. "
                f"The formats are {', '.join([*FORMATS, *READERS])}."
            )
    room: float = HELD_BYTES
    for arrays, some in groupby(files, key=lambda path: ending(path) in FORMATS):
        if not arrays:
            yield from snapshot_parts(list(some), request)
            continue
        for path in some:
            file = ArrayFile(path, request.options, request.kept, room)
            part, room = array_part(file, request), file.room
            alone = part.count == 1 and room < 0 and len(files) > 1
            yield replace(part, load=partial(_reread, path, request)) if alone else part


def _reread(path: Path, request: Request, index: int) -> FileSample:
    return array_part(ArrayFile(path, request.options, request.kept, 0), request).load(index)


def _samples(parts: list[Part]) -> Sequence[FileSample]:
    """The first are held for as long as all of them promise to fit, and the rest read on demand."""
    ends, size = list(accumulate(part.count for part in parts)), 0
    held: list[FileSample] = []

    def load(index: int) -> FileSample:
        if index < len(held):
            return held[index]
        number = bisect_right(ends, index)
        sample = parts[number].load(index - ends[number] + parts[number].count)
        first, latest = (s.domain.points.shape[1] for s in (held[0] if held else sample, sample))
        if first != latest:
            raise KernopError(
                f"{sample.name} has {latest} coordinates, but {held[0].name} has {first}. Read "
                "them apart, or pass --dim 3 if one is a flat shape in space."
            )
        return sample

    # The first two samples tell whether each brings a geometry of its own.
    while len(held) < ends[-1] and size * ends[-1] <= HELD_BYTES * len(held):
        sample = load(len(held))
        arrays = [field.values for field in sample.fields.values()]
        if held and sample.domain is not held[-1].domain:
            tiling = sample.domain.tiling
            arrays += [sample.domain.points, *(tiling.arrays if tiling else ())]
        size += sum(array.nbytes for array in arrays)
        held.append(sample)
    return cast(Sequence[FileSample], Dataset.lazy(ends[-1], load))
