from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from kernop import learn
from kernop.cli.flags import Data, Names, Output, ReadFlags, Stride, flags_of, given, read_options
from kernop.cli.progress import training_bar
from kernop.cli.text import counted, say
from kernop.errors import KernopError
from kernop.io.atomic import check_writable
from kernop.io.formats import FORMATS
from kernop.io.paths import expand
from kernop.io.reading import read_files
from kernop.learn.config import Config

TRAINING = Group("Training")
ConfigFlags: Any = flags_of(
    Config, TRAINING, ["model", "minutes", "epochs", "seed", "symmetry", "vectors", "invariant"]
)


def train(
    data: Data,
    /,
    *,
    inputs: Names = None,
    outputs: Names,
    output: Output,
    settings: ConfigFlags = None,
    config: Annotated[Path | None, Parameter(group=TRAINING)] = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
    started: Annotated[float, Parameter(parse=False)],
) -> None:
    """Learn the map from input fields to output fields.

    Args:
        inputs: The fields and parameters that the model is given, as in a,f. Without them the
            geometry is the only input.
        outputs: The fields to predict.
        output: The model file to write, as in model.safetensors.
        config: A TOML file of settings, which flags override.
    """
    files = expand(data)
    check_writable(output, [*files, *filter(None, [config])])
    if output.suffix.lower() in FORMATS:
        raise KernopError(f"{output} has the ending of an array file. End it in .safetensors.")
    if not outputs:
        raise KernopError("--outputs is empty. Name the fields to predict.")
    chosen = (Config.from_toml(config) if config else Config()).updated(given(settings))

    inputs = inputs or ()
    dataset = read_files(data, read_options(reading), [*inputs, *outputs], stride=stride).dataset
    with training_bar() as update:
        model = learn.fit(dataset, inputs, outputs, config=chosen, progress=update, started=started)
    model.save(output)

    report = model.report
    say(
        f"Trained {report['parameters']:,} parameters on {counted(report['samples'], 'sample')} "
        f"for {report['epochs']:.0f} epochs in {report['seconds']:.0f} s"
    )
    if report["kept_epoch"] < report["epochs"] / 2:
        say(f"Kept epoch {report['kept_epoch']:.0f}, the best in validation; more time is no help")
    for name, error in report["validation"].items():
        held_out = counted(report["validation_samples"], "validation sample")
        baseline = report["baseline"][name]
        say(f"Relative L2 error of {name} on {held_out}: {error:.4g} (of the mean: {baseline:.4g})")
    if report["epochs"] < 1:
        say("The time ran out before one pass over the data. Give more --minutes.")
    say(f"Wrote {output}")
