"""Turn meshes and tables into samples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Domain, Field
from kernop.io.arrayfile import quoted
from kernop.io.domains import is_flat, located
from kernop.io.kinds import READERS, SERIES, ending, with_extra
from kernop.io.part import FileSample, Part, Request, refusal
from kernop.io.steps import Snapshot, Step

NORMALS = "normals"


def snapshot_parts(paths: Sequence[Path], request: Request) -> Iterator[Part]:
    """One for each file, or with timed fields for each numbered series, in the order given."""
    if request.stride != 1:
        raise KernopError(f"{paths[0]} has points, and --stride is for grids. Leave it out.")
    timed = request.settled.timed
    for stem, files in _numbered(paths, request) if timed else ((p.stem, [p]) for p in paths):
        steps = [step for path in files for step in _steps(path)]
        runs = [steps] if timed else [[step] for step in steps]
        read = {*files, *(other for step in steps for other in step.others)}
        yield Part(files[0], stem, len(runs), partial(_sample, runs, request), tuple(read))


def spelling(name: str, names: Iterable[str]) -> str:
    """The one of `names` that differs from `name` only in case and spacing, or else `name`."""
    alike = [other for other in names if _plain(other) == _plain(name)]
    return alike[0] if len(alike) == 1 else name


def _plain(name: str) -> str:
    return re.sub(r"[ _-]", "", name).casefold()


def _steps(path: Path) -> list[Step]:
    return with_extra(READERS[ending(path)], path).steps(path)


def _numbered(paths: Sequence[Path], request: Request) -> Iterator[tuple[str, list[Path]]]:
    groups: dict[tuple | Path, dict[Path, int]] = {}
    for path in paths:
        parts = None if ending(path) in SERIES else re.fullmatch(r"(.*?)(\d+)(\D*)", path.stem)
        key = (path.parent, path.suffix, parts[1], parts[3]) if parts else path
        groups.setdefault(key, {})[path] = int(parts[2]) if parts else 0
    for key, numbers in groups.items():
        files = sorted(numbers, key=numbers.__getitem__)
        starts = (_steps(path)[0] for path in files[:2])
        if len(files) > 1 and Domain.equals(*(_domain(s.snapshot(), s, request) for s in starts)):
            assert isinstance(key, tuple)
            yield key[2].rstrip("_-. ") + key[3] or files[0].resolve().parent.name, files
        else:
            yield from ((path.stem, [path]) for path in files)


def _sample(runs: list[list[Step]], request: Request, index: int) -> FileSample:
    steps, options = runs[index], request.settled
    first, snapshot = steps[0], steps[0].snapshot()
    label = str(first.path) if options.timed else first.label
    domain, skipped = _domain(snapshot, first, request), dict(snapshot.skipped)
    fields = _fields(snapshot, request, skipped, label)
    if first.time is not None and not options.timed:
        fields.setdefault("time", Field(np.array(first.time), "sample"))

    on_surface = bool(domain.cell_count) and domain.dim + 1 == domain.points.shape[1]
    required = [*(request.fields or ()), *(request.options.timed or ())]
    for name in [*required, *(request.options.scalars or ()), *(request.options.cell_data or ())]:
        if name in skipped and name not in fields:
            raise refusal(label, name, skipped[name], list(fields))
        if name not in fields and not (on_surface and name == NORMALS):
            offered = quoted([*fields, *[NORMALS] * on_surface]) or "none"
            kept = name in (request.kept.scalars or ())
            hint = request.elsewhere or "If it is in a table, pass --parameters." * kept
            raise KernopError(f'{label} has no field "{name}". It has {offered}. {hint}'.strip())
    if request.fields is not None:
        fields = {n: fields[n] for n in (*request.fields, *request.optional) if n in fields}
    timed = [n for n in options.timed or () if n in fields and fields[n].place != "sample"]
    if timed:
        fields |= _stacked({name: fields[name] for name in timed}, steps, domain, request)
    for name, field in list(fields.items()) if request.fields is None or request.lenient else ():
        if not (finite := np.isfinite(field.values)).all():
            skipped[name] = f"has {np.count_nonzero(~finite)} values that are not finite."
            del fields[name]

    sample = FileSample(domain, fields, name=label)
    sample.path, sample.steps, sample.skipped = first.path, steps, skipped
    if on_surface and NORMALS not in fields and NORMALS not in skipped:
        sample.fields = _WithNormals(sample.fields, domain)
        if NORMALS in (request.fields or ()) or (request.lenient and request.fields is None):
            sample[NORMALS]
    return sample


class _WithNormals(dict[str, Field]):
    """Fields that gain the normals only when asked, since those take longer than reading."""

    def __init__(self, fields: dict[str, Field], domain: Domain) -> None:
        super().__init__(fields)
        self._domain = domain

    def __contains__(self, name: object) -> bool:
        return name == NORMALS or super().__contains__(name)

    def __missing__(self, name: str) -> Field:
        from kernop.io.meshes.normals import point_normals

        if name != NORMALS:
            raise KeyError(name)
        return self.setdefault(name, Field(point_normals(self._domain), "points", "vector"))


def _domain(snapshot: Snapshot, step: Step, request: Request) -> Domain:
    points, tiling, options = snapshot.points, snapshot.tiling, request.settled
    if is_flat(points, options) and not (tiling and tiling.dim == 3):
        on_line = options.dim == 1 and not points[:, 1:].any()
        points = points[:, : 1 if on_line else 2]
    with located(step.label):
        return request.pool.shared(Domain(points, tiling, period=options.period))


def _fields(
    snapshot: Snapshot, request: Request, skipped: dict[str, str], label: str
) -> dict[str, Field]:
    """Of arrays with one name, point data come before cell data, and those before field data."""
    options, fields = request.settled, dict(snapshot.fields["points"])
    for name, field in snapshot.fields.get("cells", {}).items():
        if name not in fields or name in (options.cell_data or ()):
            fields[name] = field
        elif request.lenient:
            skipped[name] = f"as cell data, since it is point data too. Pass --cell-data {name}."
    for name, field in snapshot.fields.get("sample", {}).items():
        if name not in fields or name in (options.scalars or ()):
            fields[name] = field
    if snapshot.any_case:
        asked = [*(request.fields or ()), *request.optional, *(options.timed or ())]
        names = {spelling(name, fields): name for name in asked if name not in fields}
        fields = {names.get(name, name): field for name, field in fields.items()}
    for name in options.scalars or ():
        if name in fields and fields[name].place != "sample":
            values = fields[name].values
            if (values != values[:1]).any():
                raise KernopError(
                    f'{label}: "{name}" is to be a parameter, but it runs from {values.min():g} to '
                    f"{values.max():g}. Make it constant, or leave it out of --scalars."
                )
            fields[name] = Field(values[0, ...].copy(), "sample", fields[name].kind)
    return fields


def _stacked(
    first: dict[str, Field], steps: Sequence[Step], domain: Domain, request: Request
) -> dict[str, Field]:
    frames = {name: [field.values] for name, field in first.items()}
    for step in steps[1:]:
        snapshot = step.snapshot()
        if not _domain(snapshot, step, request).equals(domain):
            raise KernopError(
                f"{step.label} has other points or cells than {steps[0].label}, and the frames of "
                "a timed field need one mesh. Interpolate them to one, or leave --timed out."
            )
        fields = _fields(snapshot, request, {}, step.label)
        for name, values in frames.items():
            if name not in fields or fields[name].values.shape != values[0].shape:
                raise KernopError(
                    f'{step.label} has no field "{name}" like that of {steps[0].label}. '
                    "Write it in every frame."
                )
            values.append(fields[name].values)
    return {n: replace(f, values=np.stack(frames[n], 1), timed=True) for n, f in first.items()}
