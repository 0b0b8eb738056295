"""The domains of a file's samples."""

from collections.abc import Iterator
from contextlib import contextmanager

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid
from kernop.io.arrayfile import ArrayFile, quoted


def sample_domains(
    file: ArrayFile, grid: Grid | None, count: int, known: dict[str, Domain]
) -> list[tuple[Domain, Domain | None]]:
    """Each sample's domain and output domain. Those equal to one in `known` are that object."""
    geometry, period = dict(file.geometry), file.options.period
    sets = [role for role in ("points", "output_points") if role in geometry]
    flat = all(geometry[role].shape[2] <= 3 and not geometry[role][..., 2:].any() for role in sets)
    if flat and file.options.dim != 3 and len(period or ()) != 3:
        geometry |= {role: geometry[role][..., :2] for role in sets}

    def from_arrays(points: str, *optional: str) -> list[Domain]:
        roles = [points, *(role for role in optional if role in geometry)]
        names = quoted(file.names[role] for role in roles)
        distinct = max(len(geometry[role]) for role in roles)
        domains = []
        for i in range(distinct):
            arrays = {role: geometry[role][i % len(geometry[role])] for role in roles}
            with located(f"{file.path}{f', sample {i}' if distinct > 1 else ''} ({names})"):
                domain = Domain(arrays.pop(points), **arrays, period=period)
            domains.append(known.setdefault(domain.key, domain))
        return domains * (count // distinct)

    targets = from_arrays("output_points") if "output_points" in geometry else []
    if grid is not None:
        with located(file.path):
            domain = Domain.from_grid(grid, period)
        sources = [known.setdefault(domain.key, domain)] * count
    else:
        sources = from_arrays("points", "cells", "weights") if "points" in geometry else targets
    if not targets:
        return [(source, None) for source in sources]
    if sources[0].points.shape[1] != targets[0].points.shape[1]:
        raise KernopError(
            f"{file.path}: the points have {sources[0].points.shape[1]} coordinates and the output "
            f"points {targets[0].points.shape[1]}. Give both in the same space."
        )
    return list(zip(sources, targets, strict=True))


@contextmanager
def located(where: object) -> Iterator[None]:
    """Begin the message of a KernopError with the place."""
    try:
        yield
    except KernopError as error:
        raise KernopError(f"{where}: {error}") from None
