"""Where results go: one file, one series, or a folder with a file for each input."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry import Field, Sample
from kernop.io.atomic import PathLike, check_folder, check_writable, refuse_inputs, staging
from kernop.io.formats import FORMATS, write_arrays
from kernop.io.kinds import READERS, TABLES, VTK, ending, with_extra
from kernop.io.options import SampleAxis
from kernop.io.part import FileSample, Part
from kernop.io.predictions import check_stackable, prediction_arrays
from kernop.io.reading import Reading
from kernop.io.results import Fields, Renamed, check_format, placed, write_file
from kernop.io.series import frames_of, without_stale_frames, write_series

Results = Iterable[tuple[Sample, Fields]]
WRITTEN = (*VTK, ".pvd", *TABLES, *FORMATS)


def write_fields(
    path: PathLike,
    sample: Sample,
    fields: Mapping[str, Field | ArrayLike],
    inputs: Iterable[PathLike] = (),
) -> dict[str, str]:
    """Write a copy of the sample's mesh or table with these fields added, whole or not at all.

    An array has one row for each point, or else for each cell; a `Field` states its place, and
    whether it is timed. A name that the file has already gets "_predicted"; the result maps such
    names to the new ones. Neither the sample's own files nor `inputs` are ever replaced.
    """
    path, found, guarded = Path(path), placed(sample, fields), list(inputs)
    source = sample.path if isinstance(sample, FileSample) else None
    if isinstance(sample, FileSample):
        guarded += [sample.path, *(f for step in sample.steps for f in (step.path, *step.others))]
    _check(path, 1, source, any(field.timed for field in found.values()))
    refuse_inputs(_replaced(path), guarded)
    return _write(path, [(sample, found)], None)


class Destination:
    """The `-o` of a command. A path without an ending is a folder, of files in `form`."""

    def __init__(self, path: Path, inputs: Iterable[PathLike], form: str | None = None) -> None:
        self.path, self._inputs = path, list(inputs)
        self._form = form and "." + form.lower().removeprefix(".")
        self._folder = path.is_dir() or not path.suffix[1:2].isalpha()
        (check_folder if self._folder else check_writable)(path)
        refuse_inputs([path], self._inputs)
        if self._form and (not self._folder or self._form not in WRITTEN):
            raise KernopError(
                f"--format is the ending of the files in a folder, one of {', '.join(WRITTEN)}. "
                "Give one of those and a folder, or leave it out."
            )
        if not self._folder and ending(path) not in WRITTEN:
            raise KernopError(
                f"{path}: predictions cannot be written with this ending. Use one of "
                f"{', '.join(WRITTEN)}, or a name without an ending for a folder."
            )

    def write(
        self,
        data: Reading,
        targets: Sequence[FileSample],
        results: Results,
        timed: bool,
    ) -> Renamed:
        """The results for the samples of `data`, each with its target. Refusals come first."""
        plan = self._plan(data, targets, timed)
        refuse_inputs([f for p, _ in plan for f in _replaced(p)], [*self._inputs, *data.files])
        pairs, axis = iter(results), data.options.sample_axis
        if not self._folder:
            if ending(self.path) in FORMATS:
                check_stackable(targets)
            return _write(self.path, pairs, axis)
        renamed: Renamed = {}
        with without_stale_frames(path for path, _ in plan), staging(self.path) as stage:
            for path, count in plan:
                (file := stage / path.relative_to(self.path)).parent.mkdir(
                    exist_ok=True, parents=True
                )
                renamed |= _write(file, islice(pairs, count), axis)
        return renamed

    def _plan(
        self, data: Reading, targets: Sequence[FileSample], timed: bool
    ) -> list[tuple[Path, int]]:
        """Each file, and the number of samples that go into it."""
        query = None if targets is data.samples else targets[0].path
        if not self._folder:
            _check(self.path, len(targets), query or data.parts[0].path, timed)
            return [(self.path, len(targets))]
        plan = []
        for part, stem in zip(data.parts, _stems(data.parts), strict=True):
            source = query or part.path
            form = self._form or _own_form(source, part.count)
            form = ".pvd" if timed and form not in FORMATS else form
            if part.count == 1 or form in FORMATS or (form == ".pvd" and not timed):
                files = [(self.path / f"{stem}{form}", part.count)]
            else:
                files = [(self.path / f"{stem}_{i}{form}", 1) for i in range(part.count)]
            _check(*files[0], source, timed)
            plan += files
        path, uses = Counter(path for path, _ in plan).most_common(1)[0]
        if uses > 1:
            raise KernopError(f"{uses} inputs would be written to {path}. Give them other names.")
        return plan


def _stems(parts: list[Part]) -> Iterator[Path]:
    """Equal names keep the folders that tell them apart."""
    folders = [Path(os.path.abspath(part.path)).parent for part in parts]  # noqa: PTH100
    common, distinct = os.path.commonpath(folders), len({p.stem for p in parts}) == len(parts)
    for part, folder in zip(parts, folders, strict=True):
        yield Path(part.stem) if distinct else folder.relative_to(common) / part.stem


def _own_form(source: Path, count: int) -> str:
    if ending(source) in (*VTK, *TABLES, *FORMATS):
        return ending(source)
    return ".pvd" if count > 1 else ".vtu"


def _check(path: Path, count: int, source: Path | None, timed: bool) -> None:
    if ending(path) in FORMATS:
        return
    with_extra(READERS.get(ending(path), "meshes.vtk"), path)
    if ending(path) != ".pvd":
        if timed:
            raise KernopError(f"{path} cannot hold frames. Use .pvd, an array file or a folder.")
        check_format(path, source)
    if count > 1 and (timed or ending(path) != ".pvd"):
        form = f" and --format {ending(path)[1:]}" * (
            source is None or ending(source) != ending(path)
        )
        raise KernopError(
            f"{path} holds one sample, and there are {count}. "
            f"Give a folder, as in -o {path.with_suffix('')}{form}."
        )


def _replaced(path: Path) -> list[Path]:
    return [path, *(frames_of(path) if ending(path) == ".pvd" else ())]


def _write(path: Path, results: Results, axis: SampleAxis | None) -> Renamed:
    if ending(path) in FORMATS:
        samples, predictions = zip(*results, strict=True)
        write_arrays(path, prediction_arrays(samples, predictions, axis))
        return {}
    if ending(path) == ".pvd":
        check_writable(path)
        with without_stale_frames([path]), staging(path.parent) as stage:
            return write_series(stage / path.name, results)
    ((sample, fields),) = results
    return write_file(path, sample, fields)
