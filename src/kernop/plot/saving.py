"""Write figures."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from kernop.errors import KernopError
from kernop.io.atomic import PathLike, check_writable, replacing

ENDINGS = (".png", ".pdf", ".svg", ".jpg")


def check_figure_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now a path that `save_figure` would refuse after long work."""
    check_writable(path, inputs)
    if Path(path).suffix.lower() not in ENDINGS:
        raise KernopError(f"{path} does not have the ending of a figure. Use {', '.join(ENDINGS)}.")


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write atomically, in the format of the ending."""
    check_figure_output(path)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=150)
