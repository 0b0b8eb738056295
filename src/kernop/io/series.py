"""Write a series that ParaView plays: NAME.pvd, and a .vtu for each frame in the folder NAME."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.io.atomic import replacing
from kernop.io.kinds import ending, with_extra
from kernop.io.part import FileSample
from kernop.io.results import Fields, Renamed, frame_of, mesh_encoder


def write_series(path: Path, results: Iterable[tuple[Sample, Fields]]) -> Renamed:
    """The frames of the timed fields, or else one frame for each sample."""
    frames: list[tuple[float, str]] = []
    renamed: Renamed = {}
    path.with_suffix("").mkdir(exist_ok=True)
    for sample, fields in results:
        content, names = mesh_encoder(sample, fields, path.with_suffix(".vtu"))
        renamed |= names
        lengths = {field.values.shape[1] for field in fields.values() if field.timed} or {1}
        if len(lengths) > 1:
            raise KernopError(f"The timed fields have {sorted(lengths)} frames. Give all as many.")
        start, interval = _clock(sample, len(frames))
        for index in range(lengths.pop()):
            time, name = start + index * interval, f"{path.stem}/{path.stem}_{len(frames):04}.vtu"
            frames.append((time, name))
            with replacing(path.parent / name) as temporary:
                temporary.write_bytes(content(frame_of(fields, index), time))
    # ParaView would show the samples of one time as parts of one frame.
    if len({time for time, _ in frames}) < len(frames):
        frames = [(index, name) for index, (_, name) in enumerate(frames)]
    with replacing(path) as temporary:
        with_extra("meshes.pvd", path).write(temporary, frames)
    return renamed


def frames_of(path: Path) -> list[Path]:
    """The files that writing this series replaces. Those of a solver are refused."""
    folder, pattern = path.with_suffix(""), re.compile(re.escape(path.stem) + r"_\d{4,}\.vtu")
    if folder.exists() and not folder.is_dir():
        raise KernopError(f"{path} needs a folder {folder}, which is a file. Give another name.")
    files = [file for file in folder.glob("*.vtu") if pattern.fullmatch(file.name)]
    if foreign := set(files) - with_extra("meshes.pvd", path).written_frames(path):
        raise KernopError(
            f"The frames of {path} would replace {min(foreign)}, which is no frame of an earlier "
            "prediction. Give the output another name."
        )
    return files


@contextmanager
def without_stale_frames(paths: Iterable[Path]) -> Iterator[None]:
    """After success, remove the frames that these series had and no longer list."""
    before = {path: frames_of(path) for path in paths if ending(path) == ".pvd"}
    yield
    for path, files in before.items():
        for file in set(files) - with_extra("meshes.pvd", path).written_frames(path):
            file.unlink()


def _clock(sample: Sample, number: int) -> tuple[float, float]:
    """The first time and the step of the sample's own series, or else frame numbers."""
    steps = sample.steps if isinstance(sample, FileSample) else ()
    times = [step.time for step in steps if step.time is not None] or [number]
    return times[0], (times[-1] - times[0]) / (len(times) - 1) if times[1:] else 1
