"""The `-o` of the commands that write a model."""

from collections.abc import Iterable
from pathlib import Path

from kernop.errors import KernopError
from kernop.io.atomic import check_writable
from kernop.io.formats import FORMATS
from kernop.io.kinds import READERS, ending


def check_model_output(path: Path, inputs: Iterable[Path]) -> None:
    check_writable(path, inputs)
    if ending(path) in (*FORMATS, *READERS):
        raise KernopError(f"{path} has the ending of a data file. End it in .safetensors.")
