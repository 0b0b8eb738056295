"""One run of a problem: a domain and the named fields on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry.checks import real_array, require_finite
from kernop.geometry.domain import Domain

Place = Literal["points", "cells", "output_points", "sample"]
Kind = Literal["scalar", "vector", "tensor"]


@dataclass(frozen=True, eq=False)
class Field:
    """Values with one row for each point or cell of their place, or no row axis for "sample".

    A `kind` of None is not declared. In a `timed` field axis 1 is time.
    """

    values: np.ndarray
    place: Place | None = None
    kind: Kind | None = None
    timed: bool = False

    def __post_init__(self) -> None:
        for what, value, choices in ("place", self.place, Place), ("kind", self.kind, Kind):
            if value is not None and value not in get_args(choices):
                names = ", ".join(get_args(choices))
                raise KernopError(f'"{value}" is no {what} of a field. Use one of: {names}.')


class Sample:
    """Named fields on a domain. Outputs may lie on an `output_domain` of their own.

    The place of a field follows from its shape unless it is given. `name` begins error messages.
    """

    def __init__(
        self,
        domain: Domain,
        fields: Mapping[str, Field | ArrayLike] | None = None,
        *,
        output_domain: Domain | None = None,
        name: str = "",
    ) -> None:
        self.domain = domain
        self.output_domain = output_domain
        self.name = name
        if not isinstance(domain, Domain) or not isinstance(output_domain, Domain | None):
            raise KernopError("A sample lies on a Domain. Wrap the points in Domain(points).")
        self.fields = {key: self._placed(key, field) for key, field in (fields or {}).items()}

    @property
    def targets(self) -> Domain:
        """Where the outputs lie."""
        return self.domain if self.output_domain is None else self.output_domain

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.fields:
            names = ", ".join(f'"{key}"' for key in self.fields)
            remedy = f"The fields are {names}." if names else "The sample has no fields."
            raise KernopError(f"{self._label(name)} does not exist. {remedy}")
        return self.fields[name].values

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __repr__(self) -> str:
        return f"Sample({self.domain}, fields={list(self.fields)})"

    def _label(self, name: str) -> str:
        return f'{self.name}: field "{name}"' if self.name else f'Field "{name}"'

    def _layouts(self) -> list[tuple[Place, tuple[int, ...]]]:
        """The leading axes that a field may have in each place, the preferred reading first."""
        layouts: list[tuple[Place, tuple[int, ...]]] = []
        sets: dict[Place, Domain | None] = {
            "points": self.domain,
            "output_points": self.output_domain,
        }
        for place, domain in sets.items():
            if domain is not None:
                if domain.grid is not None:
                    layouts.append((place, domain.grid.shape))
                layouts.append((place, (len(domain),)))
        if self.domain.cell_count:
            layouts.append(("cells", (self.domain.cell_count,)))
        return layouts

    def _placed(self, name: str, given: Field | ArrayLike) -> Field:
        label = self._label(name)
        if isinstance(given, Field):
            field = replace(given, values=real_array(given.values, label))
        else:
            field = Field(real_array(given, label))
        values, layouts = field.values, self._layouts()
        for place, axes in layouts:
            if field.place in (None, place) and values.shape[: len(axes)] == axes:
                values = values.reshape(math.prod(axes), *values.shape[len(axes) :])
                require_finite(values, label, "cell" if place == "cells" else "point")
                if field.timed and values.ndim < 2:
                    raise KernopError(f"{label} is timed but has no time axis. Put it on axis 1.")
                return replace(field, values=values, place=place)
        if field.place == "sample" or (field.place is None and values.ndim <= 1):
            require_finite(values, label, "entry")
            return replace(field, place="sample")
        shapes = " or ".join(f"{axes} for the {place.replace('_', ' ')}" for place, axes in layouts)
        raise KernopError(
            f"{label} has shape {values.shape}, which does not fit "
            f"{f'its place, {field.place}' if field.place else 'the domain'}. "
            f"Its shape must begin with {shapes}."
        )
