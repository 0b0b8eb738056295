from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from kernop import learn
from kernop.cli.flags import Data, Names, Output, ReadFlags, Stride, comma_list, read_options
from kernop.cli.text import say
from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.io.history import read_history
from kernop.io.paths import expand
from kernop.io.reading import read_files

Numbers: Any = comma_list(float)


def plot(
    data: Data,
    /,
    *,
    output: Output,
    model: Path | None = None,
    sample: int = 0,
    fields: Names = None,
    show: Literal["prediction", "kernel", "response"] = "prediction",
    source: Numbers = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Draw a sample, a prediction, a kernel or the history of a run.

    Args:
        output: The figure to write: .png, .pdf, .svg or .jpg.
        model: A model written by train. Its inputs, the truth, the prediction and the error are
            drawn.
        sample: The sample to draw, counted from 0.
        fields: Draw only these fields.
        show: With a model: its prediction, the kernel of a green model, or any model's response
            to a change of its input at one point.
        source: That point, as in 0.3,0.5. By default four, spread over the domain.
    """
    from kernop.plot import (
        check_figure_output,
        comparison_figure,
        history_figure,
        sample_figure,
        save_figure,
    )

    check_figure_output(output, [*expand(data), *filter(None, [model])])
    if all(path.suffix == ".jsonl" for path in expand(data)):
        histories = {str(path): read_history(path) for path in expand(data)}
        save_figure(history_figure(histories), output)
        say(f"Wrote {output}")
        return
    if show != "prediction" and model is None:
        raise KernopError(f"--show {show} draws what a model has learnt. Give it with --model.")
    if source and show == "prediction":
        raise KernopError("--source belongs to --show kernel or response. Give one of those.")
    surrogate = learn.load(model) if model else None
    if surrogate and source and len(source) != (dim := surrogate.codec.frame.dim):
        raise KernopError(f"--source has {len(source)} coordinates. Give {dim}, for one point.")
    names = None if surrogate else fields
    samples = read_files(data, read_options(reading), names, stride=stride, like=surrogate).samples
    if not 0 <= sample < len(samples):
        raise KernopError(f"There is no sample {sample}. Give --sample 0 to {len(samples) - 1}.")
    if surrogate is None:
        figure = sample_figure(samples[sample])
    elif show != "prediction":
        from kernop.plot.kernels import kernel_figure, response_figure

        draw = kernel_figure if show == "kernel" else response_figure
        figure = draw(surrogate, samples[sample], [source] if source else None)
    else:
        known = (*surrogate.inputs, *surrogate.outputs)
        shown = fields or known
        if unknown := set(shown) - set(known):
            raise KernopError(f'{model} has no field "{min(unknown)}". It has {", ".join(known)}.')
        drawn, predicted = _last_frame(surrogate, samples[sample])
        prediction = {name: values for name, values in predicted.items() if name in shown}
        inputs = [name for name in surrogate.inputs if name in shown and name not in predicted]
        figure = comparison_figure(drawn, prediction, inputs)
    save_figure(figure, output)
    say(f"Wrote {output}")


def _last_frame(model: "learn.Surrogate", sample: Sample) -> tuple[Sample, dict]:
    """The sample and its prediction; of a series, both at the end of the rollout."""
    if not model.config.evolve:
        return sample, model.predict(sample)
    steps, fields = sample[model.outputs[0]].shape[1] - 1, dict(sample.fields)
    for name in model.outputs:
        fields[name] = replace(fields[name], values=sample[name][:, -1], timed=False)
        if not steps:  # an initial state, without a truth
            del fields[name]
    frames = model.rollout(sample, steps or 1)
    last = Sample(sample.domain, fields, name=f"{sample.name}, after step {steps or 1}")
    return last, {name: values[:, -1] for name, values in frames.items()}
