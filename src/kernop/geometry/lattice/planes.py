"""Weighted least-squares planes through the points near each of some targets."""

from typing import NamedTuple

import numba
import numpy as np
from jaxtyping import Float, Float32, Int32


class Fit(NamedTuple):
    shares: Float[np.ndarray, " pair"]
    centres: Float[np.ndarray, "target dim"]  # the mean offset
    blurs: Float[np.ndarray, "target dim"]  # the fit's error, for a second derivative of 1


def linear_fit(
    targets: Int32[np.ndarray, " pair"],
    weights: Float[np.ndarray, " pair"],
    offsets: Float32[np.ndarray, "pair 3"],
    count: int,
    dim: int,
) -> Fit:
    """Each pair's share in the plane's value at its target.

    Offsets run from the target to the point, are of order 1, and are padded with zeros. A ridge,
    which grows as the points lie to one side, turns a plane that they do not pin down into their
    mean.
    """
    shares, centres, blurs = _fit(targets, weights, offsets, np.zeros((count, 10)))
    return Fit(shares, centres[:, :dim], blurs[:, :dim])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    targets: np.ndarray, weights: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    for pair in range(len(targets)):
        i, w = np.uint64(targets[pair]), weights[pair]
        x, y, z = offsets[pair, 0], offsets[pair, 1], offsets[pair, 2]
        wx, wy, wz = w * x, w * y, w * z
        terms = w, wx, wy, wz, wx * x, wy * y, wz * z, wx * y, wx * z, wy * z
        for k in range(10):
            sums[i, k] += terms[k]

    # A target's row of `sums` becomes the plane whose values, times the weights, are the shares.
    centres, blurs = np.empty((len(sums), 3), np.float32), np.empty((len(sums), 3), np.float32)
    for target in range(len(sums)):
        i = np.uint64(target)
        unit = 1 / sums[i, 0]
        x, y, z = sums[i, 1] * unit, sums[i, 2] * unit, sums[i, 3] * unit
        xx, yy, zz = sums[i, 4] * unit - x * x, sums[i, 5] * unit - y * y, sums[i, 6] * unit - z * z
        xy, xz, yz = sums[i, 7] * unit - x * y, sums[i, 8] * unit - x * z, sums[i, 9] * unit - y * z
        centres[i, 0], centres[i, 1], centres[i, 2] = x, y, z
        blurs[i, 0], blurs[i, 1], blurs[i, 2] = (xx - x * x) / 2, (yy - y * y) / 2, (zz - z * z) / 2
        ridge = 0.002 + 0.05 * (x * x + y * y + z * z) ** 2
        xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
        # The slopes solve (covariance + ridge) slopes = centre, here by the cofactors.
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
        scale = unit / (xx * a + xy * b + xz * c)
        u, v, w = a * x + b * y + c * z, b * x + d * y + e * z, c * x + e * y + f * z
        sums[i, 0] = unit + scale * (u * x + v * y + w * z)
        sums[i, 1], sums[i, 2], sums[i, 3] = scale * u, scale * v, scale * w

    shares = np.empty(len(targets), np.float32)
    for pair in range(len(targets)):
        i = np.uint64(targets[pair])
        x, y, z = offsets[pair, 0], offsets[pair, 1], offsets[pair, 2]
        tilt = sums[i, 1] * x + sums[i, 2] * y + sums[i, 3] * z
        shares[pair] = weights[pair] * (sums[i, 0] - tilt)
    return shares, centres, blurs
