from dataclasses import asdict

from kernop import learn
from kernop.cli.flags import Data, Json, ModelFile, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say, say_json, say_table
from kernop.io.reading import read_files

COLUMNS = {
    "relative_l2": "relative L2",
    "relative_l2_points": "by point",
    "rmse": "RMSE",
    "max_error": "max error",
    "baseline_relative_l2": "relative L2 of the training mean",
}


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    json: Json = False,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Score a model against known outputs."""
    surrogate = learn.load(model)
    fields = [*surrogate.inputs, *surrogate.outputs]
    dataset = read_files(data, read_options(reading), fields, stride=stride, like=surrogate).dataset
    scores = {name: asdict(score) for name, score in surrogate.evaluate(dataset).items()}
    if json:
        say_json({"samples": len(dataset), "fields": scores})
    else:
        say(counted(len(dataset), "sample"))
        rows = [[name, *(score[key] for key in COLUMNS)] for name, score in scores.items()]
        say_table(["field", *COLUMNS.values()], rows)
