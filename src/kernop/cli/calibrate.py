from kernop import learn
from kernop.cli.flags import Data, Device, ModelFile, Output, ReadFlags, Stride, read_options
from kernop.cli.modelpath import check_model_output
from kernop.cli.text import counted, say
from kernop.io.atomic import refuse_inputs
from kernop.io.paths import expand
from kernop.io.reading import read_files


def calibrate(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output,
    device: Device = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Measure a model's errors on new samples, for predict --interval.

    Args:
        output: The model file to write. It may be MODEL itself, whose weights do not change.
    """
    check_model_output(output, expand(data))
    surrogate = learn.load(model, device)
    fields = [*surrogate.inputs, *surrogate.outputs]
    read = read_files(data, read_options(reading), fields, stride=stride, like=surrogate)
    refuse_inputs([output], read.files)
    surrogate.calibrate(read.dataset)
    surrogate.save(output)
    calibration = surrogate.description.calibration
    assert calibration is not None
    count = len(calibration.scores[surrogate.outputs[0]])
    say(f"Calibrated on {counted(count, 'sample')}, for levels up to {count / (count + 1):.4g}")
    say(f"Wrote {output}")
