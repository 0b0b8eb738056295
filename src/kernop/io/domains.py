"""The domains of an array file's samples."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid
from kernop.io.arrayfile import ArrayFile, quoted
from kernop.io.options import ReadOptions
from kernop.io.pool import DomainPool

Geometry = dict[str, np.ndarray]


def sample_domains(
    file: ArrayFile, grid: Grid | None, pool: DomainPool
) -> Callable[[int, Geometry], tuple[Domain, Domain | None]]:
    """From a sample's number and its array for each role, its domain and output domain."""
    geometry, period = file.geometry, file.options.period
    sets = [geometry[role] for role in ("points", "output_points") if role in geometry]
    # Of points that stay in their file, only the first sample's are at hand.
    flat = all(is_flat(a if isinstance(a, np.ndarray) else a[0], file.options) for a in sets)
    common: dict[str, Domain] = {}
    if grid is not None:
        with located(file.path):
            common["points"] = pool.shared(Domain.from_grid(grid, period))

    def from_arrays(index: int, arrays: Geometry, role: str, *optional: str) -> Domain | None:
        if role in common or role not in arrays:
            return common.get(role)
        rest, points = {other: arrays[other] for other in optional if other in arrays}, arrays[role]
        varies = any(len(geometry[other]) > 1 for other in (role, *rest))
        names = quoted(file.names[other] for other in (role, *rest))
        if flat and is_flat(points, file.options):
            points = points[:, :2]
        with located(f"{file.path}{f', sample {index}' if varies else ''} ({names})"):
            domain = pool.shared(Domain(points, period=period, **rest))  # type: ignore[arg-type]
        return domain if varies else common.setdefault(role, domain)

    def domains(index: int, arrays: Geometry) -> tuple[Domain, Domain | None]:
        target = from_arrays(index, arrays, "output_points")
        source = from_arrays(index, arrays, "points", "cells", "weights") or target
        assert source is not None
        if target is not None and source.points.shape[1] != target.points.shape[1]:
            raise KernopError(
                f"{file.path}: the points have {source.points.shape[1]} coordinates and the output "
                f"points {target.points.shape[1]}. Give both in the same space."
            )
        return source, target

    return domains


def is_flat(points: np.ndarray, options: ReadOptions) -> bool:
    """Whether the first two coordinates say all."""
    in_space = options.dim == 3 or len(options.period or ()) == 3
    return not in_space and points.shape[-1] <= 3 and not points[..., 2:].any()


@contextmanager
def located(where: object) -> Iterator[None]:
    """Begin the message of a KernopError with the place."""
    try:
        yield
    except KernopError as error:
        raise KernopError(f"{where}: {error}") from None
