"""The table of commands. A command's module loads only when it runs."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from kernop.cli.text import complain

COMMANDS = {
    "demo": "Train on Darcy flow at 16² and predict at 241².",
    "generate": "Solve a reference problem for random inputs.",
    "inspect": "Show how data files are read.",
    "train": "Learn the map from input fields to output fields.",
    "predict": "Write a model's predictions for new inputs.",
    "evaluate": "Score a model against known outputs.",
    "plot": "Draw a sample, or a prediction beside the truth.",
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
    command(*bound.args, **bound.kwargs, **({"started": started} if "started" in unparsed else {}))
    sys.stdout.flush()
    return 0
