"""The box that a model was trained in: it scales coordinates, and refuses what lies far outside."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry.checks import checked_points, real_array
from kernop.geometry.domain import Domain

Points = Float[np.ndarray, "point dim"]

FLAT = 1e-7  # an axis that is this thin beside the longest is constant
SMALLEST = 0.1  # a domain, beside the smallest in training
REACH = 1.0  # how far past the box a domain may go, in lengths of its longest side


@dataclass(frozen=True)
class Frame:
    """The box round all training domains, on the `axes` along which they are not constant."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    period: tuple[float, ...]
    axes: tuple[int, ...]
    coordinates: int
    smallest: float

    @classmethod
    def around(cls, groups: Iterable[tuple[str, list[Domain]]]) -> Self:
        """From the name and the domains of each sample."""
        boxes, first = [], None
        for name, domains in groups:
            first = first or domains[0]
            for domain in domains:
                if len(domain.period) != len(first.period) or (
                    (domain.period != first.period).any() and domain is domains[0]
                ):
                    raise KernopError(
                        f"{name} has {len(domain.period)} coordinates and the period "
                        f"{domain.period.tolist()}, but the first sample has {len(first.period)} "
                        f"and {first.period.tolist()}. Train on samples that agree in both."
                    )
            boxes.append(_box([domain.bounds for domain in domains]))
        assert first is not None
        (lower, upper), sizes = _box(boxes), np.ptp(boxes, axis=1).max(axis=1)
        if not sizes.min() > 0:
            raise KernopError(
                "All the points of a sample coincide. Give points that span a domain."
            )
        if ((upper - lower > 1.05 * first.period) & (first.period > 0)).any():
            raise KernopError(
                f"The points span {(upper - lower).tolist()}, which is more than the period "
                f"{first.period.tolist()}. Give the period in the units of the coordinates."
            )
        upper = np.where(first.period, lower + first.period, upper)
        axes = np.flatnonzero(upper - lower > FLAT * (upper - lower).max())
        low, high, period = (tuple(a[axes].tolist()) for a in (lower, upper, first.period))
        return cls(low, high, period, tuple(axes.tolist()), len(lower), float(sizes.min()))

    @property
    def dim(self) -> int:
        return len(self.axes)

    @cached_property
    def extents(self) -> Float[np.ndarray, " dim"]:
        return np.subtract(self.upper, self.lower)

    @cached_property
    def centre(self) -> Float[np.ndarray, " dim"]:
        return self.lower + self.extents / 2

    @property
    def size(self) -> float:
        return float(self.extents.max())

    def is_flat(self, domain: Domain) -> bool:
        """Whether it has no extent along some axis, like the cells' centres of a single layer."""
        return bool((np.ptp(domain.bounds, axis=0) < 1e-4 * self.extents).any())

    def admit(self, domains: list[Domain], name: str) -> list[Domain]:
        """A sample's domains with the model's axes and period, or a refusal."""
        admitted = [self.matched(domain, name) for domain in domains]
        box = _box([domain.bounds for domain in admitted])
        self._check_near(box, name)
        if (size := np.ptp(box, axis=0).max()) < SMALLEST * self.smallest:
            raise KernopError(
                f"{name} is {size:.3g} across, but the smallest domain in training was "
                f"{self.smallest:.3g}. Give its coordinates in the units of the training data."
            )
        return admitted

    def admit_points(self, points: ArrayLike, name: str) -> Points:
        """Query points on the model's axes."""
        array = real_array(points, name)
        array = checked_points(array[None] if array.ndim == 1 and self.dim > 1 else array)
        array = array[:, self._axes_of(np.stack([array.min(0), array.max(0)]), name)]
        self._check_near(np.stack([array.min(0), array.max(0)]), name)
        return array

    def _axes_of(self, bounds: Float[np.ndarray, "2 dim"], name: str) -> list[int]:
        count = bounds.shape[1]
        axes = self.axes if count == self.coordinates else range(self.dim)
        if count == self.dim:
            return list(range(count))
        if count < self.dim or np.delete(np.ptp(bounds, axis=0), axes).max() > FLAT * self.size:
            raise KernopError(
                f"{name} has {count} coordinates, but the model was trained in {self.dim} "
                "dimensions. Give points in the space of the training data."
            )
        return list(axes)

    def matched(self, domain: Domain, name: str) -> Domain:
        axes = self._axes_of(domain.bounds, name)
        period = domain.period[axes]
        if period.any() and not np.allclose(period, self.period, atol=0):
            raise KernopError(
                f"{name} has the period {period.tolist()}, but the model was trained with "
                f"{list(self.period)}. Give the same period, or train again."
            )
        if len(axes) == len(domain.period) and period.any() == any(self.period):
            return domain
        return _restricted(domain, tuple(axes), self.period)

    def _check_near(self, bounds: Float[np.ndarray, "2 dim"], name: str) -> None:
        excess = (bounds - [self.lower, self.upper]) * [[-1], [1]] * np.equal(self.period, 0)
        if excess.max() > REACH * self.size:
            raise KernopError(
                f"{name} spans {bounds[0].tolist()} to {bounds[1].tolist()}, far outside the "
                f"training data's {list(self.lower)} to {list(self.upper)}. Give its coordinates "
                "in the same units and from the same origin."
            )


def _box(bounds: list[np.ndarray]) -> Float[np.ndarray, "2 dim"]:
    return np.stack([np.min(bounds, axis=(0, 1)), np.max(bounds, axis=(0, 1))])


@lru_cache(maxsize=4)
def _restricted(domain: Domain, axes: tuple[int, ...], period: tuple[float, ...]) -> Domain:
    if domain.grid is not None and len(axes) == domain.dim:
        return Domain.from_grid(domain.grid, period)
    dim = min(domain.dim, len(axes))
    return Domain(domain.points[:, axes], domain.tiling, domain.weights, period=period, dim=dim)
