"""The table of commands. A command's module loads only when it runs."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from kernop.cli.text import complain
from kernop.errors import ExtrapolationWarning

COMMANDS = {
    "demo": "Train on Darcy flow at 16² and predict at 241².",
    "generate": "Solve a reference problem for random inputs.",
    "inspect": "Show how data files are read.",
    "train": "Learn the map from input fields to output fields.",
    "predict": "Write a model's predictions for new inputs.",
    "evaluate": "Score a model against known outputs.",
    "check": "Say how far to trust a model on data without outputs.",
    "calibrate": "Measure a model's errors on new samples, for predict --interval.",
    "plot": "Draw a sample, a prediction, a kernel or the history of a run.",
}


def run(arguments: Sequence[str], started: float) -> int:
    app = App(
        name="kernop",
        help="Learn the solution operator of a PDE, and predict on any discretisation.",
        version=lambda: version("kernop"),
        default_parameter=Parameter(negative=()),
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"kernop.cli.{name}:{name}", name=name, help=summary, sort_key=order)
    try:
        command, bound, unparsed = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        error.verbose = False
        name = f" {arguments[0]}" if arguments and arguments[0] in COMMANDS else ""
        complain(f"{error}\nSee kernop{name} --help.")
        return 2
    with _one_warning():
        command(
            *bound.args, **bound.kwargs, **({"started": started} if "started" in unparsed else {})
        )
    sys.stdout.flush()
    return 0


@contextmanager
def _one_warning() -> Iterator[None]:
    """Of extrapolation, in one line after the results."""
    found: list[Warning | str] = []

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        found.append(message) if category is ExtrapolationWarning else usual(
            message, category, *place
        )

    with warnings.catch_warnings(action="always", category=ExtrapolationWarning):
        usual, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
        yield
    if found:
        complain(f"warning: outside the training range (see kernop check): {found[0]}")
