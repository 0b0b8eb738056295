"""What every format gives: named arrays whose shapes are known before their values are read."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np


@dataclass(frozen=True)
class Stored:
    """`rows`, where the format allows it, reads one entry at a time along the given axis."""

    shape: tuple[int, ...]
    nbytes: int
    load: Callable[[], np.ndarray]
    rows: Callable[[int], Callable[[int], np.ndarray]] | None = None


@dataclass(frozen=True)
class Unusable:
    """An entry that is no array of real numbers. `reason` continues a sentence about it."""

    reason: str


Contents = dict[str, Stored | Unusable]

PICKLED = Unusable("holds pickled objects, which are never loaded. Save it as a plain array.")
EMPTY = Unusable("is empty.")
NOT_AN_ARRAY = Unusable("is not a dense array of numbers.")


def entry(
    shape: tuple[int, ...],
    dtype: np.dtype,
    load: Callable[[], np.ndarray],
    rows: Callable[[int], Callable[[int], np.ndarray]] | None = None,
) -> Stored | Unusable:
    if dtype.kind == "c":
        return Unusable("is complex. Store its real and imaginary parts as two fields.")
    if dtype.kind not in "biuf":
        return NOT_AN_ARRAY
    return EMPTY if 0 in shape else Stored(tuple(shape), prod(shape) * dtype.itemsize, load, rows)


def loaded(value: object) -> Stored | Unusable:
    """The entry of a value that is in memory already."""
    if not isinstance(value, np.ndarray):
        return NOT_AN_ARRAY
    return entry(value.shape, value.dtype, lambda: value)
