"""Read array files as one dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from dataclasses import fields as dataclass_fields
from pathlib import Path
from typing import Any, Protocol

from kernop.errors import KernopError
from kernop.geometry import Dataset, Grid
from kernop.io.arrayfile import ArrayFile
from kernop.io.atomic import PathLike
from kernop.io.options import ReadOptions
from kernop.io.paths import expand
from kernop.io.samples import FileSample, Request, read_samples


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
    """Samples, the options that read them, and why each file's other arrays are left out."""

    samples: list[FileSample]
    options: ReadOptions
    skipped: dict[Path, dict[str, str]]

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.samples, options=self.options.given())


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    fields: str | Iterable[str] | None = None,
    stride: int = 1,
    like: Trained | None = None,
    **options: Any,
) -> Dataset:
    """Read a path, a pattern or several, with the `options` of `ReadOptions`.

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
    request = Request(names, stride=stride, lenient=lenient)
    kept = ReadOptions()
    if like is not None:
        kept = ReadOptions(**like.read_options)
        request = replace(request, guides=like.outputs, grid=like.grid)

    samples: list[FileSample] = []
    skipped = {}
    for path in expand(paths):
        file = ArrayFile(path, options, kept)
        if like is not None and names is None:
            present = [name for name in like.outputs if name in file]
            request = replace(request, fields=[*like.inputs, *present])
        more, skipped[path] = read_samples(file, request)
        samples += more
        first, latest = (sample.domain.points.shape[1] for sample in (samples[0], more[0]))
        if first != latest:
            raise KernopError(
                f"{path} has {latest} coordinates, but {samples[0].name} has {first}. Read them "
                "apart, or pass --dim 3 if one is a flat shape in space."
            )

    # What the shapes settled here is kept, since a model's later files may not settle it.
    found = [name for name, field in samples[0].fields.items() if field.place == "sample"]
    scalars = tuple(dict.fromkeys([*(file.options.scalars or ()), *found]))
    return Reading(samples, replace(file.options, dim=first, scalars=scalars or None), skipped)
