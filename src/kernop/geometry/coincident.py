"""Finding points that lie in the same place."""

import numpy as np
from jaxtyping import Float, Int

# Coordinates count as equal when they round to the same multiple of this share of the extent.
RESOLUTION = 2.0**-32
_MIXERS = np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])


def rounded(
    points: Float[np.ndarray, "point dim"], period: Float[np.ndarray, " dim"]
) -> Int[np.ndarray, "dim point"]:
    """Integer coordinates, equal for coincident points and for periodic images."""
    columns = points.T.copy()
    columns -= columns.min(axis=1, keepdims=True)
    steps = np.where(period, period, columns.max() or 1.0) * RESOLUTION
    ticks = np.rint(columns / steps[:, None]).astype(np.int64)
    ticks[period > 0] %= round(1 / RESOLUTION)
    return ticks


def distinct(
    ticks: Int[np.ndarray, "dim point"],
) -> tuple[Int[np.ndarray, " place"], Int[np.ndarray, " point"]]:
    """One point of each set of equal columns, and the set that each point is in."""
    hashes = np.sort((ticks * _MIXERS[: len(ticks), None]).sum(axis=0))
    if (hashes[1:] != hashes[:-1]).all():
        return np.arange(len(hashes)), np.arange(len(hashes))
    order = np.lexsort(ticks)
    new = np.concatenate([[True], np.diff(ticks[:, order]).any(axis=0)])
    labels = np.empty_like(order)
    labels[order] = new.cumsum() - 1
    return order[new], labels
