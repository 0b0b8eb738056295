import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from kernop import learn
from kernop.cli.flags import (
    Data,
    Device,
    Names,
    Output,
    ReadFlags,
    Stride,
    flags_of,
    given,
    read_options,
)
from kernop.cli.modelpath import check_model_output
from kernop.cli.progress import training_bar
from kernop.cli.text import counted, say
from kernop.errors import KernopError
from kernop.io.atomic import refuse_inputs
from kernop.io.paths import expand
from kernop.io.reading import read_files
from kernop.learn.config import Config

TRAINING = Group("Training")
ConfigFlags: Any = flags_of(
    Config,
    TRAINING,
    [
        "model",
        "minutes",
        "epochs",
        "seed",
        "symmetry",
        "vectors",
        "invariant",
        "evolve",
        "dirichlet",
    ],
)


def train(
    data: Data,
    /,
    *,
    inputs: Names = None,
    outputs: Names = None,
    output: Output,
    settings: ConfigFlags = None,
    config: Annotated[Path | None, Parameter(group=TRAINING)] = None,
    resume: Annotated[bool, Parameter(group=TRAINING, show_default=False)] = False,
    memory: Annotated[float | None, Parameter(group=TRAINING)] = None,
    device: Device = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
    started: Annotated[float, Parameter(parse=False)],
) -> None:
    """Learn the map from input fields to output fields.

    Args:
        inputs: The fields and parameters that the model is given, as in a,f. Without them the
            geometry is the only input.
        outputs: The fields to predict. With --evolve they need no naming.
        output: The model file to write, as in model.safetensors.
        config: A TOML file of settings, which flags override.
        resume: Go on from the checkpoint of an unfinished run, if there is one.
        memory: The GiB in which to keep samples and graphs (default 4, or a sixth of all).
    """
    check_model_output(output, [*expand(data), *filter(None, [config])])
    chosen = (Config.from_toml(config) if config else Config()).updated(given(settings))
    if not (outputs or chosen.evolve):
        raise KernopError("Name the fields to predict with --outputs, or with --evolve.")

    inputs, outputs, options = inputs or (), outputs or (), read_options(reading)
    if chosen.evolve:
        options = replace(
            options, timed=tuple(dict.fromkeys([*(options.timed or ()), *chosen.evolve]))
        )
    prescribed = [n for c in chosen.conditions for n in (c.mark, c.value) if isinstance(n, str)]
    read = read_files(
        data, options, [*inputs, *outputs, *chosen.evolve, *prescribed], stride=stride
    )
    refuse_inputs([output], read.files)
    speaks = os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ
    with training_bar() if speaks else nullcontext() as update:
        model = learn.fit(
            read.dataset, inputs, outputs, config=chosen, path=output, resume=resume, device=device,
            memory=memory, progress=update, started=started,
        )  # fmt: skip
    if speaks:
        _say_report(model)
        say(f"Wrote {output}")


def _say_report(model: "learn.Surrogate") -> None:
    report, fitted = model.report, model.config.model == "green"
    say(
        f"Trained {report['parameters']:,} parameters on {counted(report['samples'], 'sample')} "
        + ("by least squares" if fitted else f"for {counted(round(report['epochs']), 'epoch')}")
        + f" in {report['seconds']:.0f} s"
        + f", on {report['processes']} processes" * (report["processes"] > 1)
    )
    if report["kept_epoch"] < report["epochs"] / 2:
        say(f"Kept epoch {report['kept_epoch']:.0f}, the best in validation; more time is no help")
    rival = "if nothing changes" if model.config.evolve else "of the mean"
    for name, error in report["validation"].items():
        held_out = counted(report["validation_samples"], "validation sample")
        baseline = report["baseline"][name]
        say(f"Relative L2 error of {name} on {held_out}: {error:.4g} ({rival}: {baseline:.4g})")
    if model.description.homogeneous:
        say("The position along the periodic axes did not help, so the model ignores it")
    if report["epochs"] < 1:
        say("The time ran out before one pass over the data. Give more --minutes.")
