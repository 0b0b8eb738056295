"""−∇·(a∇u) = f on the unit square with u = 0 on its boundary, by five-point differences."""

import numba
import numpy as np
from jaxtyping import Float
from scipy import fft

from kernop.errors import KernopError

Nodal = Float[np.ndarray, "n n"]


def solve(coefficient: Nodal, forcing: Nodal | float = 1.0, *, tolerance: float = 1e-9) -> Nodal:
    """Return u on the nodes of `coefficient`, with arithmetic means of a on the faces.

    Conjugate gradients, preconditioned by the Laplacian, reduce the error in the energy norm by
    `tolerance` in about ½ √(max a / min a) ln(2 / tolerance) steps of O(n² log n) each.
    """
    a = np.ascontiguousarray(coefficient, dtype=np.float64)
    if a.ndim != 2 or a.shape[0] != a.shape[1] or len(a) < 3:
        raise KernopError(f"The coefficient has shape {a.shape}. Give (n, n) with n of 3 or more.")
    if not (np.isfinite(a).all() and a.min() > 0 and np.isfinite(forcing).all()):
        raise KernopError("The coefficient must be positive and finite, and the forcing finite.")
    if np.shape(forcing) not in ((), a.shape):
        raise KernopError(f"The forcing has shape {np.shape(forcing)}. Give a number or {a.shape}.")

    n = len(a)
    u, direction = np.zeros((n, n)), np.zeros((n, n))
    residual = np.array(np.broadcast_to(forcing, a.shape)[1:-1, 1:-1], np.float64, order="C")
    load = np.abs(residual).max()
    if load == 0:
        return u
    residual /= load  # keeps the float32 preconditioner clear of underflow
    image, work = np.zeros_like(residual), residual.astype(np.float32)
    pivots = _pivots(n - 2)

    first = energy = step = 0.0
    while True:
        z = _inverse_laplacian(work, pivots)
        previous, (energy, overlap) = energy, _products(z, residual, image)
        first = first or energy
        if not energy > tolerance**2 * first:
            return u * (load / (n - 1) ** 2)
        # The Polak–Ribière form tolerates the rounding in the preconditioner.
        _turn(direction, z, -step * overlap / previous if previous else 0.0)
        step = energy / _stencil(a, direction, image)
        _advance(u, residual, work, direction, image, step)


def _inverse_laplacian(
    values: Float[np.ndarray, "inner inner"], pivots: Float[np.ndarray, "inner inner"]
) -> Float[np.ndarray, "inner inner"]:
    """A sine transform along the rows leaves one tridiagonal system for each column."""
    modes = fft.dst(values, type=1, overwrite_x=True)
    _eliminate(modes, pivots)
    return fft.idst(modes, type=1, overwrite_x=True)


def _pivots(inner: int) -> Float[np.ndarray, "inner inner"]:
    """Reciprocal pivots of tridiag(−1, 2 cosh θ, −1): sinh(iθ) / sinh((i + 1)θ) in row i."""
    i = np.arange(1, inner + 1)
    theta = 2 * np.arcsinh(np.sin(np.pi * i / (2 * inner + 2)))
    rising = np.expm1(-2 * np.outer(np.arange(1, inner + 2), theta))
    return (np.exp(-theta) * rising[:-1] / rising[1:]).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _eliminate(modes: np.ndarray, pivots: np.ndarray) -> None:
    n = len(modes)
    for i in range(1, n):
        row, above, pivot = modes[i], modes[i - 1], pivots[i - 1]
        for j in range(n):
            row[j] += pivot[j] * above[j]
    for j in range(n):
        modes[n - 1, j] *= pivots[n - 1, j]
    for i in range(n - 2, -1, -1):
        row, below, pivot = modes[i], modes[i + 1], pivots[i]
        for j in range(n):
            row[j] = pivot[j] * (row[j] + below[j])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _products(z: np.ndarray, residual: np.ndarray, image: np.ndarray) -> tuple[float, float]:
    energy = overlap = 0.0
    for i in range(len(z)):
        for j in range(len(z)):
            energy += z[i, j] * residual[i, j]
            overlap += z[i, j] * image[i, j]
    return energy, overlap


@numba.njit(cache=True, nogil=True, fastmath=True)
def _turn(direction: np.ndarray, z: np.ndarray, momentum: float) -> None:
    for i in range(len(z)):
        for j in range(len(z)):
            direction[i + 1, j + 1] = z[i, j] + momentum * direction[i + 1, j + 1]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _stencil(a: np.ndarray, p: np.ndarray, image: np.ndarray) -> float:
    """Set `image` to −h² ∇·(a∇p) on the inner nodes, and return its product with p."""
    product = 0.0
    for i in range(len(image)):
        for j in range(len(image)):
            here, value = a[i + 1, j + 1], p[i + 1, j + 1]
            flux = 0.5 * (
                (here + a[i, j + 1]) * (value - p[i, j + 1])
                + (here + a[i + 2, j + 1]) * (value - p[i + 2, j + 1])
                + (here + a[i + 1, j]) * (value - p[i + 1, j])
                + (here + a[i + 1, j + 2]) * (value - p[i + 1, j + 2])
            )
            image[i, j] = flux
            product += flux * value
    return product


@numba.njit(cache=True, nogil=True, fastmath=True)
def _advance(
    u: np.ndarray,
    residual: np.ndarray,
    rounded: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
    step: float,
) -> None:
    for i in range(len(image)):
        for j in range(len(image)):
            u[i + 1, j + 1] += step * direction[i + 1, j + 1]
            residual[i, j] -= step * image[i, j]
            rounded[i, j] = residual[i, j]
