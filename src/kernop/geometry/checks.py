"""Checks of arrays where they enter. Each returns the array in the form that inner code trusts."""

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from kernop.errors import KernopError


def real_array(values: ArrayLike, what: str) -> np.ndarray:
    """Native float32 or float64, whichever holds the values exactly."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise KernopError(f"{what} has rows of unequal length. Give one regular array.") from None
    if array.dtype.kind not in "biuf":
        raise KernopError(
            f"{what} has values of type {array.dtype.name}, not real numbers. Convert them; "
            "complex values go in as a real and an imaginary part."
        )
    return array.astype(np.float32 if np.can_cast(array.dtype, "f4") else np.float64, copy=False)


def require_finite(array: np.ndarray, what: str, row: str = "point") -> None:
    finite = np.isfinite(array)
    if not finite.all():
        bad = np.argwhere(~np.atleast_1d(finite))
        amount = "1 value that is" if len(bad) == 1 else f"{len(bad)} values that are"
        raise KernopError(
            f"{what} has {amount} not finite (the first at {row} {bad[0, 0]}). "
            "Repair the data or leave them out."
        )


def checked_points(points: ArrayLike) -> Float[np.ndarray, "point dim"]:
    what = "The array of coordinates"
    array = np.array(real_array(points, what), np.float64, order="C")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or len(array) == 0 or not 1 <= array.shape[1] <= 3:
        raise KernopError(
            f"{what} has shape {array.shape}. Give one row a point, with 1 to 3 coordinates."
        )
    require_finite(array, what)
    return array


def checked_cells(cells: ArrayLike, count: int, dim: int) -> Int[np.ndarray, "cell corner"]:
    what = "The array of cells"
    array = real_array(cells, what)
    if array.ndim != 2 or len(array) == 0 or not 2 <= array.shape[1] <= dim + 1:
        raise KernopError(
            f"{what} has shape {array.shape}. Give one row a simplex, with at least 2 and, for "
            f"points with {dim} coordinates, at most {dim + 1} corners."
        )
    if (array != np.round(array)).any():
        raise KernopError(f"{what} has values that are not whole numbers. Give point numbers.")
    if array.min() < 0 or array.max() >= count:
        raise KernopError(
            f"{what} names points {array.min():.0f} to {array.max():.0f}, but there are {count}. "
            "Number the points from 0."
        )
    return array.astype(np.int64, order="C")


def checked_weights(weights: ArrayLike, count: int) -> Float[np.ndarray, " point"]:
    what = "The array of weights"
    array = real_array(weights, what).astype(np.float64)
    if array.shape != (count,):
        raise KernopError(f"{what} has shape {array.shape}. Give one for each of {count} points.")
    require_finite(array, what)
    if array.min() < 0 or array.max() == 0:
        raise KernopError(
            f"{what} runs from {array.min():g} to {array.max():g}. "
            "Give each point its share of the length, area or volume."
        )
    return array


def checked_period(period: ArrayLike | None, dim: int) -> Float[np.ndarray, " dim"]:
    """One period for each axis, 0 for none."""
    if period is None:
        return np.zeros(dim)
    array = real_array(period, "The period").ravel()
    if len(array) not in (1, dim) or not (np.isfinite(array) & (array >= 0)).all():
        raise KernopError(
            f"The period {array.tolist()} does not fit points with {dim} coordinates. "
            "Give one positive length, or one for each axis with 0 for none."
        )
    return np.broadcast_to(array, dim).astype(np.float64)
