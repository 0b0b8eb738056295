from dataclasses import asdict

from kernop import learn
from kernop.cli.flags import Data, Device, Json, ModelFile, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say, say_json, say_table
from kernop.io.reading import read_files

COLUMNS = {
    "relative_l2": "relative L2",
    "relative_l2_points": "by point",
    "rmse": "RMSE",
    "max_error": "max error",
    "baseline_relative_l2": "relative L2 {}",
}


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    json: Json = False,
    device: Device = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Score a model against known outputs."""
    surrogate = learn.load(model, device)
    fields = [*surrogate.inputs, *surrogate.outputs]
    dataset = read_files(data, read_options(reading), fields, stride=stride, like=surrogate).dataset
    scores = {name: asdict(score) for name, score in surrogate.evaluate(dataset).items()}
    if not surrogate.config.evolve:
        scores = {name: {key: score[key] for key in COLUMNS} for name, score in scores.items()}
    if json:
        say_json({"samples": len(dataset), "fields": scores})
    else:
        say(counted(len(dataset), "sample"))
        rows = [[name, *(score[key] for key in COLUMNS)] for name, score in scores.items()]
        rival = "if nothing changes" if surrogate.config.evolve else "of the training mean"
        say_table(["field", *(title.format(rival) for title in COLUMNS.values())], rows)
        if surrogate.config.evolve:
            columns = [
                score[key] for score in scores.values() for key in ("steps", "baseline_steps")
            ]
            header = [title for name in scores for title in (name, "nothing changes")]
            say()
            say_table(
                ["step", *header],
                [[i, *row] for i, row in enumerate(zip(*columns, strict=True), 1)],
            )
