"""A table with a row for each data file, whose columns are parameters of that file's samples."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from kernop.errors import KernopError
from kernop.geometry import Field
from kernop.io.arrayfile import quoted
from kernop.io.part import FileSample, Part, Request, refusal
from kernop.io.snapshots import spelling
from kernop.io.tables.columns import table_fields
from kernop.io.tables.text import Table, is_number

COUNTERS = re.compile(
    r"(run|case|sample|design|file)?[ _]?(id|index|no\.?|number|#)?", re.IGNORECASE
)


def with_parameters(
    path: Path,
    files: list[Path],
    request: Request,
    read: Callable[[list[Path], Request], Iterator[Part]],
) -> list[Part]:
    """The parts that `read` gives, with the table's columns among the fields of their samples."""
    if not path.is_file():
        raise KernopError(f"--parameters {path}: no such file. Check the path.")
    files = [file for file in files if not file.samefile(path)]
    if not files:
        raise KernopError(f"{path} is the table of parameters. Give the data files too.")
    timed = bool(request.settled.timed)
    known = {name for file in files for name in _names(file, timed)}
    table = Table(path, partial(_header, known))
    column, numbered = _key_column(table, known)
    fields, skipped = table_fields(table, [n for n in table.columns if n != column], "sample")

    asked = [*(request.fields or ()), *(request.options.scalars or ())]
    spelt = {name: spelling(name, [*fields, *skipped]) for name in asked}
    for name in spelt.values():
        if name in skipped:
            raise refusal(str(path), name, skipped[name], list(fields))
    ours = {name: fields[spelt[name]] for name in asked if spelt[name] in fields}
    if request.fields is not None:
        request = replace(request, fields=[name for name in request.fields if name not in ours])
    scalars = tuple(name for name in request.options.scalars or () if name not in ours)
    hint = f"{path} has {quoted(fields) or 'no numbers'}."
    request = replace(request, options=replace(request.options, scalars=scalars), elsewhere=hint)
    chosen = fields if request.fields is None else ours

    def load(part: Part, row: int, index: int) -> FileSample:
        sample = part.load(index)
        sample.fields.update({n: Field(f.values[row, ...], "sample") for n, f in chosen.items()})
        sample.skipped = {**skipped, **sample.skipped}
        return sample

    parts = list(read(files, request))
    rows = _rows(table, column, numbered, parts, timed)
    return [
        replace(part, load=partial(load, part, row), files=(*part.files, path))
        for part, row in zip(parts, rows, strict=True)
    ]


def _key(cell: object) -> str:
    text = str(cell).strip().replace("\\", "/").removeprefix("./").rstrip("/").casefold()
    return str(int(text)) if text.isdecimal() else text


def _names(file: Path, timed: bool) -> list[str]:
    """What a row may call a file, the most exact first: the ends of its path, then its folder."""
    whole = file.absolute()
    series = [whole.with_name(re.sub(r"[-_. ]*\d+(\D*)$", r"\1", whole.stem) or "_")] * timed
    forms = [whole, whole.with_suffix(""), *series, whole.parent]
    return [_key(Path(*form.parts[i:])) for form in forms for i in range(len(form.parts))]


def _numbers(file: Path) -> list[str]:
    return [
        _key(n) for name in (file.stem, file.parent.name) for n in re.findall(r"\d+", name)[-1:]
    ]


def _header(known: set[str], head: list[list[str]]) -> int:
    """The widest line of words above the first row, and of several such the nearest."""
    naming = (i for i, cells in enumerate(head) if i and known & set(map(_key, cells)))
    above = head[: next(naming, len(head))]
    widths = [0 if any(map(is_number, cells)) else sum(map(bool, cells)) for cells in above]
    return len(widths) - 1 - widths[::-1].index(max(widths))


def _key_column(table: Table, known: set[str]) -> tuple[str, bool]:
    """The column that names the files, and whether it does so by their numbers."""
    hits = {name: sum(_key(c) in known for c in cells) for name, cells in table.columns.items()}
    if any(hits.values()):
        return max(hits, key=hits.__getitem__), False
    for name, cells in table.columns.items():
        if COUNTERS.fullmatch(name) and all(_key(cell).isdecimal() for cell in cells):
            return name, True
    texts = [name for name in table.columns if isinstance(table.numbers(name), str)]
    if not texts:
        raise KernopError(
            f"{table.path} has no column that names the data files. Its columns are "
            f'{quoted(table.columns)}. Add a column "file".'
        )
    return texts[0], False


def _rows(table: Table, column: str, numbered: bool, parts: list[Part], timed: bool) -> list[int]:
    """Each part's row. A row for a file that exists but was not asked for is no mistake."""
    names = _numbers if numbered else partial(_names, timed=timed)
    cells, rows = table.columns[column], dict[str, list[int]]()
    for row, cell in enumerate(cells):
        rows.setdefault(_key(cell), []).append(row)
    found = [next((rows[n] for n in names(part.path) if n in rows), []) for part in parts]
    owners: dict[int, Part] = {}
    for part, some in zip(parts, found, strict=True):
        if len(some) > 1:
            lines = " and ".join(str(table.rows[row] + 1) for row in some)
            raise KernopError(f"{table.path}: lines {lines} all name {part.path}. Keep one.")
        other = owners.setdefault(some[0], part) if some else part
        if other.path != part.path and _key(cells[some[0]]) not in _names(part.path.parent, False):
            raise KernopError(
                f"{table.path}: line {table.rows[some[0]] + 1} fits both {other.path} and "
                f"{part.path}. Name each file with its folder and ending."
            )
    spare = {key: some[0] for key, some in rows.items() if some[0] not in owners}
    folders = {part.path.parent for part in parts}
    nearby = chain(*(f.glob("*") for f in folders), *map(table.path.parent.glob, ["*", "*/*"]))
    for file in nearby if spare else ():
        for name in names(file):
            spare.pop(name, None)
    bare = [str(part.path) for part, some in zip(parts, found, strict=True) if not some]
    lost = [f'"{cells[row]}" (line {table.rows[row] + 1})' for row in spare.values()]
    faults = [f"no row for {_some(bare)}"] * bool(bare) + [f"no file for {_some(lost)}"] * bool(
        lost
    )
    if faults:
        raise KernopError(
            f"{table.path}: there is {', and '.join(faults)}. "
            f'Give each file one row, with its name under "{column}".'
        )
    return [some[0] for some in found]


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:10]) + (f" and {len(listed) - 10} more" if listed[10:] else "")
