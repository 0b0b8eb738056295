"""Figures of fields and predictions."""

from kernop.plot.figures import comparison_figure, sample_figure
from kernop.plot.history import history_figure
from kernop.plot.saving import check_figure_output, save_figure

__all__ = [
    "check_figure_output",
    "comparison_figure",
    "history_figure",
    "sample_figure",
    "save_figure",
]
