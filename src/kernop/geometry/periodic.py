"""Periodic axes. A period of 0 means that the axis is not periodic."""

import itertools

import numpy as np
from jaxtyping import Float

# Relative to the period; loose enough for coordinates that were stored in float32.
SEAM_TOLERANCE = 1e-6


def displacements(
    a: Float[np.ndarray, "*batch dim"],
    b: Float[np.ndarray, "*batch dim"],
    period: Float[np.ndarray, " dim"] | float | None = None,
) -> Float[np.ndarray, "*batch dim"]:
    """a − b, to the nearest image on each periodic axis."""
    difference = np.subtract(a, b)
    if period is None or not np.any(period):
        return difference
    return difference - period * np.round(difference / np.where(period, period, np.inf))


def wrapped(
    points: Float[np.ndarray, "point dim"], period: Float[np.ndarray, " dim"]
) -> Float[np.ndarray, "point dim"]:
    """The images between 0 and the period."""
    if not period.any():
        return points
    return points - period * np.floor(points / np.where(period, period, np.inf))


def image_shifts(period: Float[np.ndarray, " dim"]) -> Float[np.ndarray, "image dim"]:
    """The shifts to all adjacent images, zero first."""
    choices = [(0.0, -length, length) if length else (0.0,) for length in period]
    return np.array(list(itertools.product(*choices)))
