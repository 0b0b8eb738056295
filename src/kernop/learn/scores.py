"""Errors of one field, in physical units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

Rows = Float[np.ndarray, "point component"]


@dataclass(frozen=True)
class Score:
    """Relative errors are means over the samples. Where the truth is all zero they are absolute.

    Attributes:
        relative_l2: ‖prediction − truth‖ / ‖truth‖, with each point weighted by its measure.
        relative_l2_points: The same with all points alike, which favours where the mesh is fine.
        rmse: The root of the mean square, by measure, over all samples and components.
        max_error: The largest error of any component at any point.
        baseline_relative_l2: `relative_l2` of the training mean, one number for each component.
    """

    relative_l2: float
    relative_l2_points: float
    rmse: float
    max_error: float
    baseline_relative_l2: float


def score(predicted: Rows, true: Rows, weights: np.ndarray, mean: np.ndarray) -> Score:
    errors, shares = predicted - true, weights / weights.sum()
    error, size, baseline = ((rows**2).mean(axis=1) for rows in (errors, true, true - mean))
    return Score(
        _relative(shares @ error, shares @ size),
        _relative(error.mean(), size.mean()),
        float(np.sqrt(shares @ error)),
        float(np.abs(errors).max()),
        _relative(shares @ baseline, shares @ size),
    )


def _relative(square: float, reference: float) -> float:
    return float(np.sqrt(square / (reference or 1)))


def combined(scores: Sequence[Score]) -> Score:
    return Score(
        float(np.mean([s.relative_l2 for s in scores])),
        float(np.mean([s.relative_l2_points for s in scores])),
        float(np.sqrt(np.mean([s.rmse**2 for s in scores]))),
        max(s.max_error for s in scores),
        float(np.mean([s.baseline_relative_l2 for s in scores])),
    )
