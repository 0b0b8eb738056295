"""A delimited text file as named columns, whatever its dialect."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from kernop.errors import KernopError
from kernop.io.kinds import MOST_TABLE_BYTES, check_bytes

# A decimal comma or a space inside a cell recurs on every line too, so those come last.
DELIMITERS = [";", "\t", "|", ",", " "]
# A spreadsheet's errors, such as #DIV/0! and #N/A, are cells.
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)|%|//")
BLANKS = ' \t,;|"\x1a'
HEAD = 200
WITH_COMMA = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"
WITH_POINT = r"[+-]?\d*\.\d+(?:[eE][+-]?\d+)?"
THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", cell))


class Table:
    """`find_header` is given the cells of the first lines, and returns the header's position.

    Attributes:
        columns: The cells under each name.
        rows: The position of each row among the file's `lines`.
    """

    def __init__(self, path: Path, find_header: Callable[[list[list[str]]], int]) -> None:
        self.path = path
        check_bytes(path, MOST_TABLE_BYTES)
        try:
            self.lines = path.read_text("utf-8-sig").split("\n")
        except UnicodeDecodeError:
            raise KernopError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
        filled = [i for i, line in enumerate(self.lines) if line.strip(BLANKS)]
        plain = [i for i in filled if not COMMENT.match(self.lines[i])]
        if not plain or len(filled) < 2:
            raise KernopError(f"{path} has no rows under a header. Write or copy it again.")
        self.delimiter = _delimiter([self.lines[i] for i in plain[len(plain) // 2 :][:20]])
        head = [self._cells(self.lines[i].lstrip("#%/ ")) for i in filled[:HEAD]]
        position = find_header(head)
        self.header, self.names = filled[position], head[position]
        # Units or descriptions may stand between the header and the numbers.
        first = next((i for i in range(position + 1, len(head)) if any(map(is_number, head[i]))), 0)
        if not first:
            raise KernopError(f"{path} has no numbers under its header. Write or copy it again.")
        self.rows = [i for i in plain if i >= filled[first]]
        self._frame = self._parsed()
        self.columns: dict[str, pd.Series] = {}
        for index, name in enumerate(self.names):
            if name in self.columns and not self.columns[name].equals(self._frame[index]):
                raise KernopError(f'{path} has two columns named "{name}". Rename one.')
            if name:
                self.columns[name] = self._frame[index]

    def numbers(self, name: str) -> np.ndarray | str:
        """The column, or the rest of a sentence on why it is not one of finite numbers."""
        cells = self.columns[name]
        text = cells.str.replace(",", ".") if self.decimal == "," else cells
        try:
            values = text.to_numpy().astype(np.float64)
        except (ValueError, TypeError):
            text = text.astype(str).str.strip().str.lower().str.replace("−", "-")
            text = text.replace({"true": "1", "false": "0"})
            values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
        if np.isfinite(values).all():
            return values
        row = int(np.argmin(np.isfinite(values)))
        cell = "" if pd.isna(cells.iloc[row]) else cells.iloc[row]
        return f'has "{cell}" in line {self.rows[row] + 1}. Write a finite number in plain digits.'

    @cached_property
    def decimal(self) -> str:
        """A comma if numbers have one. A mark that may group thousands is not guessed at."""
        if not self._has_commas:
            return "."
        cells = pd.concat([column.dropna().str.strip() for _, column in self._frame.items()])
        commas, points = (cells[cells.str.fullmatch(form)] for form in (WITH_COMMA, WITH_POINT))
        if commas.empty:
            return "."
        if not points.empty:
            doubtful = commas if commas.str.fullmatch(THOUSANDS).all() else points
        elif self.delimiter != ";" and commas.str.fullmatch(THOUSANDS).all():
            doubtful = commas
        else:
            return ","
        raise KernopError(
            f'{self.path}: in line {self.rows[doubtful.index[0]] + 1}, "{doubtful.iloc[0]}" may '
            "have a decimal mark or a separator of thousands. Write every number with a decimal "
            "point and no separators."
        )

    def extended(self, columns: Mapping[str, np.ndarray]) -> str:
        """The text of the file with these columns added, in its own dialect."""
        lines, settings = list(self.lines), {"sep": self.delimiter, "decimal": self.decimal}
        added = pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", **settings)
        targets = [self.header, *self.rows]
        widths = [len(self._cells(lines[i])) for i in targets]
        widths[0], most = len(self.names), max(widths[1:] + [len(self.names)])  # noqa: RUF005
        for i, width, more in zip(targets, widths, added.split("\n"), strict=False):
            lines[i] += self.delimiter * (most - width + 1) + more
        return "\n".join(lines)

    def _cells(self, line: str) -> list[str]:
        line = line.strip() if self.delimiter == " " else line
        cells = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(cells, [])]

    def _parsed(self) -> pd.DataFrame:
        body = "\n".join([self.lines[i] for i in self.rows])
        self._has_commas = "," in body and (self.delimiter != "," or '"' in body)
        width = len(self.names)
        try:
            frame = pd.read_csv(
                io.StringIO(body),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                names=range(max(width, len(self._cells(self.lines[self.rows[0]]))) + 1),
                dtype=str if self._has_commas or len(self.rows) <= HEAD else None,
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
            )
            beyond = frame.iloc[:, width:].notna().any(axis=1)
        except pd.errors.ParserError:
            frame, beyond = None, [any(self._cells(self.lines[i])[width:]) for i in self.rows]
        if frame is None or np.any(beyond):
            raise KernopError(
                f"{self.path}: line {self.rows[int(np.argmax(beyond))] + 1} does not fit the "
                f"{width} names of the header in line {self.header + 1}. Give each column a name, "
                "close all quotes, and use semicolons between numbers with decimal commas."
            )
        if len(frame) < len(self.rows):  # a quoted cell runs over several lines
            opened = np.cumsum([0] + [self.lines[i].count('"') for i in self.rows[:-1]]) % 2
            self.rows = [i for i, inside in zip(self.rows, opened, strict=True) if not inside]
        return frame


def _delimiter(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = DELIMITERS
    lines = [re.sub(r'"[^"]*"', "q", " ".join(filter(None, line.split(" ")))) for line in lines]
    # Rows of unequal length leave the sniffer without an answer, which one row then gives.
    for some in lines, lines[:1]:
        try:
            return sniffer.sniff("\n".join(some), "".join(DELIMITERS)).delimiter
        except csv.Error:
            continue
    return ","
