"""Smooth functions on the frame's box, in the order of their total degree."""

import math
from functools import cache

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from kernop.geometry.frame import Frame


def count(dim: int, degree: int) -> int:
    return math.comb(degree + dim, dim)


@cache
def orders(dim: int, degree: int) -> Int[np.ndarray, "function dim"]:
    """Each function's degree along each axis. Those of a lower `degree` come first, unchanged."""
    each = np.indices((degree + 1,) * dim).reshape(dim, -1).T
    return each[np.argsort(each.sum(axis=1), kind="stable")][: count(dim, degree)]


def polynomials(
    frame: Frame, points: Float[Tensor, "point dim"], degree: int
) -> Float[Tensor, "point function"]:
    """Products of Chebyshev polynomials, or along a periodic axis of sines and cosines.

    Past the box they keep the values that they have on it.
    """
    x = (points - points.new_tensor(frame.centre)) * points.new_tensor(2 / frame.extents)
    n, result = torch.arange(degree + 1).to(x), x.new_ones(())
    for column, period, order in zip(x.T, frame.period, orders(frame.dim, degree).T, strict=True):
        if period:
            angles = torch.pi * (column[:, None] * ((n + 1) // 2) - n % 2 / 2)
        else:
            angles = column.clamp(-1, 1).acos()[:, None] * n
        result = result * angles.cos()[:, order]
    return result


def projection(
    basis: Float[Tensor, "point function"], degrees: Tensor, weights: Float[Tensor, " point"]
) -> Float[Tensor, "function point"]:
    """Least squares. Of the fits that the points cannot tell apart, it gives the smoothest."""
    priors = (1 + degrees) ** -3.0
    roots = (weights / weights.sum()).sqrt()[:, None]
    scaled = basis * priors * roots
    gram = scaled.T @ scaled + 1e-11 * torch.eye(len(priors)).to(basis)
    return priors[:, None] * torch.linalg.solve(gram, (scaled * roots).T)
