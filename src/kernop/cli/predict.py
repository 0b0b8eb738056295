from pathlib import Path

from kernop import learn
from kernop.cli.flags import Data, ModelFile, Output, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say
from kernop.io.formats import check_array_output, write_arrays
from kernop.io.paths import expand
from kernop.io.predictions import check_stackable, prediction_arrays, read_queries
from kernop.io.reading import read_files


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output,
    at: Path | None = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Write a model's predictions for new inputs.

    Args:
        output: The array file to write: .npz, .mat, .h5 or .pt.
        at: An array file whose "points" take the place of the data's own.
    """
    check_array_output(output, [model, *expand(data), *(expand(at) if at else [])])
    surrogate = learn.load(model)
    read = read_files(data, read_options(reading), surrogate.inputs, stride=stride, like=surrogate)
    targets = read_queries(at, read) if at else read.samples
    check_stackable(targets)
    if at:
        pairs = zip(read.samples, targets, strict=True)
        predictions = [surrogate.predict(sample, at=query.domain.points) for sample, query in pairs]
    else:
        predictions = surrogate.predict(read.dataset)
    write_arrays(output, prediction_arrays(targets, predictions, read.options.sample_axis))
    say(f"Wrote {', '.join(surrogate.outputs)} for {counted(len(targets), 'sample')} to {output}")
