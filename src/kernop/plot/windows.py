"""The part of a domain that is worth looking at."""

import numpy as np
from jaxtyping import Bool, Float

from kernop.geometry import Domain

Box = Float[np.ndarray, "2 dim"]

MAGNIFICATION = 3  # a close-up that gains less is not made


def close_up(domain: Domain) -> Box | None:
    """Where a graded mesh has its points, if that is a small part of it: a body in a far field."""
    if domain.grid is not None:
        return None
    core = np.quantile(domain.points, [0.2, 0.8], axis=0)
    reach = np.ptp(core, axis=0).max()
    window = np.clip(core.mean(axis=0) + np.array([[-reach], [reach]]) * 0.75, *domain.bounds)
    small = 0 < MAGNIFICATION * np.ptp(window, axis=0).max() < np.ptp(domain.bounds, axis=0).max()
    # A curve or a surface is itself the body.
    filled = small and domain.dim == domain.points.shape[1]
    return window if filled and within(window, domain.points).any() else None


def within(box: Box, points: Float[np.ndarray, "*point dim"]) -> Bool[np.ndarray, "*point"]:
    return ((box[0] <= points) & (points <= box[1])).all(axis=-1)
