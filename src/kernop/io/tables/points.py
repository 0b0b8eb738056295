"""A table with a row for each point, as solvers export it."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from kernop.errors import KernopError
from kernop.io.steps import Snapshot, Step
from kernop.io.tables.columns import component_groups, components, table_fields
from kernop.io.tables.text import Table, is_number

WORDS = r"(?:points?|coord(?:inate)?s?|pos(?:ition)?|loc(?:ation)?|centroid)"
COORDINATE = re.compile(
    rf"(?:(?P<a>[xyz])(?:[-_ ]?{WORDS})?|{WORDS}[-_:. \[]?(?P<b>[xyz012])\]?)(?:\s*[\[(].*[\])])?",
    re.IGNORECASE,
)


def steps(path: Path) -> list[Step]:
    return [Step(path, partial(Table, path, partial(_header, path)), _snapshot)]


def write(path: Path, source: Table | None, fields: Mapping[str, np.ndarray]) -> None:
    """The fields as columns, after those of `source`."""
    columns = {k: v for name, values in fields.items() for k, v in components(name, values).items()}
    if source is not None:
        path.write_text(source.extended(columns), "utf-8")
    else:
        pd.DataFrame(columns).to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")


def names_in(table: Table) -> set[str]:
    """Those of its columns, and of the fields that columns are components of."""
    return {*table.columns, *component_groups(table.columns)}


def _axes(names: list[str]) -> list[list[str]]:
    """The names that may be those of each coordinate."""
    found: list[list[str]] = [[], [], []]
    for name in dict.fromkeys(names):
        if match := COORDINATE.fullmatch(name):
            found["xyz012".index((match["a"] or match["b"]).lower()) % 3].append(name)
    return found


def _header(path: Path, head: list[list[str]]) -> int:
    for index, cells in enumerate(head):
        if _axes(cells)[0] and not any(map(is_number, cells[:2])):
            return index
    raise KernopError(
        f"{path} has no header that names coordinates, such as x, y, z. Add one. "
        "If it is a table of each file's parameters, give it as --parameters."
    )


def _snapshot(table: Table, step: Step) -> Snapshot:
    axes = _axes(list(table.columns))
    # Beside "Points:0", a column "x" is a field.
    axes = [[name for name in names if len(name) > 1] or names for names in axes]
    if twice := [names for names in axes if len(names) > 1]:
        raise KernopError(
            f'{table.path}: "{twice[0][0]}" and "{twice[0][1]}" name the same coordinate. Keep one.'
        )
    coordinates = [names[0] for names in axes if names]
    columns = [table.numbers(name) for name in coordinates]
    for name, values in zip(coordinates, columns, strict=True):
        if isinstance(values, str):
            raise KernopError(f'{table.path}: "{name}" {values}')
    rest = [name for name in table.columns if name not in coordinates]
    fields, skipped = table_fields(table, rest, "points")
    return Snapshot(np.stack(columns, axis=1), None, {"points": fields}, skipped, any_case=True)
