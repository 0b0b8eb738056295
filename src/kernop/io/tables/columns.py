"""Join columns that are the components of one field."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from kernop.geometry import Field
from kernop.geometry.sample import Place
from kernop.io.tables.text import Table

# U:0, U_0, U[0], U_x, Velocity X [m/s] or Velocity u; and x-velocity.
SUFFIXED = re.compile(
    r"(?P<stem>.+?)(?:[:_]|\[)(?P<part>\d+)\]?|"
    r"(?P<stem2>.+?)[:_. -](?P<part2>[xyzuvw])(?P<unit>\s*[\[(].*[\])])?|"
    r"(?P<part3>[xyz])-(?P<stem3>.+)",
    re.IGNORECASE,
)


def table_fields(
    table: Table, names: Iterable[str], place: Place
) -> tuple[dict[str, Field], dict[str, str]]:
    """Each column, and each set of components under their common name; and why others are not."""
    columns = {name: table.numbers(name) for name in names}
    for stem, parts in component_groups(columns).items():
        each = [columns[part] for part in parts]
        reasons = [values for values in each if isinstance(values, str)]
        columns[stem] = reasons[0] if reasons else np.stack(each, axis=1)
    fields = {
        name: Field(values.reshape(-1, 3, 3) if values.shape[1:] == (9,) else values, place)
        for name, values in columns.items()
        if not isinstance(values, str)
    }
    return fields, {name: why for name, why in columns.items() if isinstance(why, str)}


def component_groups(names: Collection[str]) -> dict[str, list[str]]:
    """The columns of each field that has several, in the order of its components."""
    groups: dict[str, dict[str, str]] = {}
    for name in names:
        if match := SUFFIXED.fullmatch(name):
            stem = (match["stem"] or match["stem2"] or match["stem3"]) + (match["unit"] or "")
            part = match["part"] or match["part2"] or match["part3"]
            groups.setdefault(stem, {})[part.lower()] = name
    return {
        stem: [parts[part] for part in order[: len(parts)]]
        for stem, parts in groups.items()
        for order in (list(map(str, range(len(parts)))), "xyz", "uvw")
        if len(parts) > 1 and stem not in names and set(order[: len(parts)]) == set(parts)
    }


def components(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The columns for a field, named as ParaView names them."""
    if values.ndim == 1:
        return {name: values}
    return {f"{name}:{i}": column for i, column in enumerate(values.reshape(len(values), -1).T)}
