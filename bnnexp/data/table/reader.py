"""`read_table`, and the `Table` that it returns."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table import cells
from bnnexp.data.table.arff import is_arff, read_arff
from bnnexp.data.table.cells import finder, fold, listed, quoted, tidy
from bnnexp.data.table.dialect import split_rows
from bnnexp.data.table.expected import Expected
from bnnexp.data.table.layout import HeaderAndBody, guess_layout, some_lines
from bnnexp.data.table.options import Decimal, Marks, Options, Separator
from bnnexp.data.table.source import decode, read_bytes, unpack
from bnnexp.data.table.workbook import is_zip, read_workbook
from bnnexp.errors import UserError

UNNAMED = re.compile(r"|Unnamed: \d+(?:\.\d+)?")
UNIT = re.compile(f"[%{cells.CURRENCIES}]")


class Numbers(Sequence[str]):
    """A column that is stored as numbers, so that its cells need no parsing."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: Any) -> Any:
        return "" if math.isnan(self.values[row]) else cells.written(self.values[row])


@dataclass(frozen=True)
class Table:
    """Named columns of cells, without outer spaces, from a file or a DataFrame. They are indexed from 0."""

    file: str  # the file's name without its folder
    header: tuple[str, ...] | None  # its cells as written
    columns: tuple[Sequence[str], ...]
    positions: tuple[int, ...]  # each column's number in the file, from 1
    width: int  # with the empty columns that end it
    lines: Sequence[int]  # each row's line in the file, from 1; in a DataFrame its place, from 0
    options: Options = field(default_factory=Options)
    separator: Separator | None = None  # None for a workbook or ARFF
    nominal: frozenset[int] = frozenset()  # the positions of columns that are declared to be labels
    sha256: str = ""  # of the file as stored
    header_line: int | None = None
    notes: tuple[str, ...] = ()  # what was skipped or assumed, in sentences
    trained: Marks = field(default_factory=Marks)  # of the table that the model for these rows was fitted to

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Distinct names: "column 3" where the file has none, "x (column 3)" where it has two."""
        given = [tidy(name) for name in self.header or [""] * len(self.columns)]
        counts = Counter(given)
        return tuple(
            (name if counts[name] == 1 else f"{name} (column {position})") if name else f"column {position}"
            for name, position in zip(given, self.positions, strict=True)
        )

    @property
    def named(self) -> bool:
        """A DataFrame's columns may be only numbered, as `header=None` leaves them."""
        numbered = all(name.isdecimal() and int(name) <= self.width for name in self.header or ())
        return bool(self.header) and (self.is_file or not numbered)

    @property
    def is_file(self) -> bool:
        """Only a file has keys for a message to name."""
        return bool(self.sha256)

    def place(self, row: int) -> str:
        return f"{'line' if self.is_file else 'row'} {self.lines[row]}"

    def find(self, name: str, key: str) -> int:
        """The column that `key` gives by its name, in any case, or else by its number in the file."""
        if (column := finder(self.names, tidy, fold)(name)) is not None:
            return column
        if tidy(name) in map(str, self.positions):
            return self.positions.index(int(name))
        raise UserError(
            f"{key}: {self.file} has no column {quoted(name)}. "
            f"Give a number from {self.positions[0]} to {self.positions[-1]}, or one of {listed(self.names)}."
        )

    def error(self, column: int, cell: str, message: str) -> UserError:
        """An error that names the first line where `cell` stands in the column."""
        row = self.columns[column].index(cell)
        if row == 0 and self._starts_with_words():
            message = (
                "is in a row with no numbers. If it is a row of units, remove it; "
                f"if it is the header, set {self.options.group}.skip={self.header_line}."
            )
        place = f"{self.file}, {self.place(row)}, {quoted(self.names[column])}"
        return UserError(f"{place}: {quoted(cell)} {message}")

    def _starts_with_words(self) -> bool:
        """Whether the row under the header has no number, and a word where the next row has a number."""
        if not self.header_line or len(self.lines) < 2 or any(cells.is_number(c[0]) for c in self.columns):
            return False
        return any(cells.is_word(column[0]) and cells.is_number(column[1]) for column in self.columns)

    def numbers(self, column: int, *, missing: bool = True, hint: str = "") -> NDArray[np.float64]:
        """One column, (rows,). A missing cell is NaN, or an error if `missing` is false.

        A word or an infinity is an error that names its line; `hint` ends the message about a word.
        """
        stored = self.columns[column]
        if isinstance(stored, Numbers) and missing and not np.isinf(stored.values).any():
            return stored.values
        values = dict.fromkeys(stored, math.nan)
        decimal = self._decimal(column)
        for cell in values:
            value = cells.parse_number(cell, decimal)
            if value is None and cell.casefold() in cells.NO_NUMBER:
                if missing:
                    continue
                raise self.error(column, cell, "is a missing value. Fill it in or remove the row.")
            if value is None and cells.is_number(cell):
                raise self.error(
                    column, cell, f"is no number with a decimal {decimal}. Use one decimal mark."
                )
            if value is None:
                raise self.error(column, cell, f"is not a number. Mend the cell{hint}.")
            if math.isinf(value):
                raise self.error(column, cell, "is infinite. Replace it, or remove the row.")
            values[cell] = value
        self._check_units(column, values)
        return np.array([values[cell] for cell in self.columns[column]])

    def matrix(self, columns: Iterable[int] | None = None, *, missing: bool = False) -> NDArray[np.float64]:
        """Several columns (by default all) as numbers, (rows, columns)."""
        chosen = range(len(self.columns)) if columns is None else columns
        return np.column_stack([self.numbers(column, missing=missing) for column in chosen])

    def header_numbers(self) -> list[float | None]:
        """Each header cell's value, or None where it is no number: for a header that holds a grid."""
        header = self.header or ()
        shown = _decimals_shown(header) or self._decimals
        decimal = self.options.decimal or ("comma" if shown == {"comma"} else "point")
        return [cells.parse_number(cell, decimal) for cell in header]

    @cached_property
    def _decimals(self) -> set[Decimal]:
        return {decimal for column in self.columns for decimal in _decimals_shown(column)}

    @property
    def marks(self) -> Marks:
        """Between commas or spaces, "1.234" is a fraction unless a cell shows otherwise."""
        usual: set[Decimal] = {"point"} if self.separator in ("comma", "space") else set()
        shown = self._decimals or usual
        return Marks(self.separator, self.options.decimal or (min(shown) if len(shown) == 1 else None))

    def _decimal(self, column: int) -> Decimal:
        """As stated; or as the column, the rest of the file or a like-written training table shows it."""
        if own := [self.options.decimal] if self.options.decimal else _decimals_shown(self.columns[column]):
            return min(own)
        distinct = dict.fromkeys(self.columns[column])
        doubtful = [cell for cell in distinct if cells.TWO_READINGS.fullmatch(cell) and cells.is_number(cell)]
        if not doubtful:
            return "point"
        alike = self.separator == self.trained.separator or len(self.columns) == 1
        if self.trained.decimal and alike and len(self._decimals) != 1:
            return self.trained.decimal
        if self.marks.decimal and (self._decimals or "," not in "".join(doubtful)):
            return self.marks.decimal
        key = f"{self.options.group}.decimal"
        fix = f"Set {key}=point or {key}=comma" if self.is_file else "Convert the column to numbers"
        raise self.error(column, doubtful[0], f"may be a fraction or thousands. {fix}.")

    def _check_units(self, column: int, values: dict[str, float]) -> None:
        """Beside "12%", a bare "12" may be 12 or 0.12; and two currencies do not compare."""
        if not UNIT.search("".join(values)):
            return
        units = {cell: "".join(UNIT.findall(cell)) for cell, value in values.items() if abs(value) > 0}
        if "%" not in units.values():
            units = {cell: unit for cell, unit in units.items() if unit}
        for usual, _ in Counter(units.values()).most_common(1):
            for cell, unit in units.items():
                if unit != usual:
                    raise self.error(column, cell, "is not in the unit of the other cells. Write all alike.")


def _decimals_shown(column: Sequence[str]) -> set[Decimal]:
    """The decimal mark of the first cell that shows one, if any does."""
    if isinstance(column, Numbers):
        return set()
    shown = next(filter(None, map(cells.decimal_shown_by, column)), None)
    return {shown} if shown else set()


def _kept_columns(
    layout: HeaderAndBody, columns: Sequence[Sequence[str]], keep_index: bool, notes: list[str]
) -> list[int]:
    """All but the empty unnamed columns, and the row numbers that pandas and R write first."""
    names = layout.header.cells if layout.header else [""] * len(columns)
    kept = [n for n, column in enumerate(columns) if names[n] or any(column)]
    while layout.header and not keep_index and len(kept) > 1 and UNNAMED.fullmatch(names[kept[0]]):
        if not all(cell.isdecimal() for cell in columns[kept[0]]):
            break
        notes.append(f"Left out column {kept.pop(0) + 1}: it has no name and holds row numbers.")
    return kept


def read_table(
    path: str | Path,
    options: Options | None = None,
    expected: Expected | None = None,
    *,
    keep_index: bool = False,
) -> Table:
    """Reads a text table or a workbook, or raises `UserError` with the place, the cause and the fix."""
    return parse_table(Path(path).name, read_bytes(path), options, expected, keep_index=keep_index)


def parse_table(
    file: str,
    stored: bytes,
    options: Options | None = None,
    expected: Expected | None = None,
    *,
    keep_index: bool = False,
) -> Table:
    """`read_table` for a file's bytes; `file` names it in messages."""
    options = options or Options()
    notes: list[str] = []
    content = unpack(file, stored)
    separator: Separator | None = None
    nominal: frozenset[int] = frozenset()
    if is_zip(content):
        rows = read_workbook(file, content, options, notes)
    elif is_arff(lines := decode(file, content, options, notes)):
        options = replace(options, header=options.header is not False, skip=0, decimal="point")
        rows, nominal = read_arff(file, lines, options)
    else:
        options = expected.with_one_column(file, lines, options) if expected else options
        rows, separator = split_rows(file, lines, options)
    find_layout = expected.find_layout if expected else guess_layout
    layout = find_layout(file, rows, options, notes)
    if separator:
        among = enumerate(lines[layout.body[0].line : layout.body[-1].line], layout.body[0].line + 1)
        if empty := [number for number, line in among if line and not line.strip(',;|\t"')]:
            advice = " To predict one, write NA." if expected else ""
            notes.append(f"Skipped {some_lines(empty)}, where every cell is empty.{advice}")
    columns = list(zip(*(row.cells for row in layout.body), strict=True))
    kept = _kept_columns(layout, columns, keep_index, notes)
    return Table(
        file=file,
        header=tuple(layout.header.cells[n] for n in kept) if layout.header else None,
        columns=tuple(columns[n] for n in kept),
        positions=tuple(n + 1 for n in kept),
        width=layout.width,
        lines=tuple(row.line for row in layout.body),
        options=options,
        separator=separator,
        nominal=nominal,
        sha256=hashlib.sha256(stored).hexdigest(),
        header_line=layout.header.line if layout.header else None,
        notes=tuple(notes),
        trained=expected.marks if expected else Marks(),
    )
