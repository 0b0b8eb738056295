"""Write a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kernop.errors import KernopError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path with the ending of `path`, and move it there if the block succeeds.

    A `path` that is one of `inputs` or cannot be written is refused before the block runs.
    """
    temporary = _temporary_beside(Path(path), inputs)
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(os.path.realpath(path))
    except OSError as error:
        raise _unwritable(Path(path), error) from error
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now what `replacing` would refuse after long work."""
    _temporary_beside(Path(path), inputs).unlink()


def remove_leftovers(path: Path) -> None:
    """Of attempts to replace `path` by processes that were killed."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 12}.partial*"):
        leftover.unlink(missing_ok=True)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, and move its files into `folder` if the block succeeds."""
    stage = _stage_for(folder)
    try:
        yield stage
        # Deepest first, so that a series is listed only when its frames are in place.
        for file in sorted(stage.rglob("*"), key=lambda file: -len(file.parts)):
            if file.is_file():
                target = folder / file.relative_to(stage)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    except OSError as error:
        raise _unwritable(folder, error) from error
    except KernopError as error:
        real = "" if folder == Path() else f"{folder}{os.sep}"
        raise KernopError(str(error).replace(f"{stage}{os.sep}", real)) from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def check_folder(folder: Path) -> None:
    """Refuse now what `staging` would refuse."""
    _stage_for(folder).rmdir()


def refuse_inputs(paths: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse any of `paths` that is one of `inputs`, under whatever name."""

    def identity(path: PathLike) -> tuple[int, int]:
        status = Path(path).stat()
        return status.st_dev, status.st_ino

    if existing := [path for path in paths if path.exists()]:
        guarded = {identity(other) for other in inputs if Path(other).exists()}
        for path in existing:
            if identity(path) in guarded:
                raise KernopError(f"{path} is one of the inputs. Give the output another name.")


def _stage_for(folder: Path) -> Path:
    if folder.exists() and not folder.is_dir():
        raise KernopError(f"{folder} is a file. Give the name of a folder, or add an ending.")
    home = folder if folder.exists() else folder.parent
    if not home.is_dir():
        raise KernopError(f"{folder}: the folder {home} does not exist. Create it first.")
    stage = home / f".{secrets.token_hex(6)}.partial"
    try:
        stage.mkdir()
    except OSError as error:
        raise _unwritable(folder, error) from error
    return stage


def _temporary_beside(path: Path, inputs: Iterable[PathLike]) -> Path:
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{target.name[:60]}.{secrets.token_hex(6)}.partial{path.suffix}"
    try:
        if target.exists():
            if not target.is_file():
                raise KernopError(f"{path} is a folder or a device. Give the name of a file.")
            refuse_inputs([path], inputs)
        if not target.parent.is_dir():
            raise KernopError(
                f"{path}: the folder {target.parent} does not exist. Create it first."
            )
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise _unwritable(path, error) from error
    return temporary


def _unwritable(path: Path, error: OSError) -> KernopError:
    cause = os.strerror(error.errno) if error.errno else str(error)
    return KernopError(f"{path} cannot be written: {cause}. Make room or choose another place.")
