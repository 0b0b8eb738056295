"""Write a file whole or not at all."""

import os
import secrets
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


def _temporary_beside(path: Path, inputs: Iterable[PathLike]) -> Path:
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{secrets.token_hex(6)}.partial{path.suffix}"
    try:
        if target.exists():
            if not target.is_file():
                raise KernopError(f"{path} is a folder or a device. Give the name of a file.")
            if any(Path(other).exists() and target.samefile(other) for other in inputs):
                raise KernopError(f"{path} is one of the inputs. Give the output another name.")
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
