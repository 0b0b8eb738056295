"""The course of a training run."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure


def history_figure(histories: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """The loss and the learning rate of each named run. Dots are losses in validation."""
    figure = Figure(figsize=(7, 5), layout="constrained")
    losses, rates = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    lines = []
    for history in histories.values():
        seconds = [line["seconds"] for line in history]
        lines += losses.semilogy(seconds, [line["loss"] for line in history])
        judged = [line for line in history if "validation" in line]
        losses.plot(
            *([line[k] for line in judged] for k in ("seconds", "validation")),
            "o",
            color=lines[-1].get_color(),
        )
        rates.plot(seconds, [line["learning_rate"] for line in history])
    for text in losses.legend(lines, list(histories)).get_texts():
        text.set_parse_math(False)
    losses.set_ylabel("loss (dots: validation)")
    rates.set(xlabel="seconds", ylabel="learning rate")
    return figure
