"""What each column of a table is: numbers, categories, or something that no model should see."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.cells import DATE, MISSING, NO_NUMBER, fold, is_number, is_word, tidy
from bnnexp.data.table.reader import UNNAMED, Table

MAX_CATEGORIES = 100
IDENTIFIER_NAME = re.compile(r"(?i:(?:.*[ _.-])?(?:id|uuid)|id[ _.-].*|index|row|#)|.*[a-z]I[dD]")
CODE = re.compile(r"[A-Za-z].*[0-9].*|[0-9]{4,}[A-Z]{1,2}")
DATE_NAME = re.compile(r"(?:.*[ _.-])?(?:date|datetime|timestamp)(?:[ _.-].*)?", re.IGNORECASE)
# Dates as numbers: a spreadsheet's days, YYYYMMDD, and Unix seconds or milliseconds.
DATE_RANGES = ((15_000, 75_000), (1900_01_01, 2100_12_31), (3e8, 4e9), (3e11, 4e12))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category"]
    values: NDArray[np.float64]  # (rows,): numbers, or places in `labels`; NaN where missing
    labels: tuple[str, ...] = ()

    @property
    def filled(self) -> NDArray[np.float64]:
        return self.values[~np.isnan(self.values)]

    @property
    def mean(self) -> float:
        count = len(self.filled)
        return math.fsum(self.filled / count) if count and self.kind == "number" else math.nan

    def as_categories(self, cells: tuple[str, ...]) -> "Column":
        """Numbers as labels, in rising order: "1.0" and "1" are one label, and "007" keeps its zeros."""
        if self.kind == "category":
            return self
        distinct, first, codes = np.unique(self.values, return_index=True, return_inverse=True)
        labels = tuple(
            cells[row] if cells[row].isdecimal() else repr(float(value) + 0.0).removesuffix(".0")
            for value, row in zip(distinct, first, strict=True)
            if not np.isnan(value)
        )
        return replace(
            self, kind="category", labels=labels, values=np.where(np.isnan(self.values), np.nan, codes)
        )


def label_key(table: Table, cell: str) -> str:
    """What the spellings of one label share."""
    return tidy(cell) if table.options.case == "keep" else fold(cell)


def categories(table: Table, index: int) -> Column:
    """The spellings of a label are one category, under the commonest of them."""
    cells = table.columns[index]
    keys = {cell: label_key(table, cell) for cell in set(cells)}
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        if keys[cell].casefold() not in MISSING:
            spellings.setdefault(keys[cell], tidy(cell))
    codes = {key: float(code) for code, key in enumerate(sorted(spellings))}
    values = np.array([codes.get(keys[cell], math.nan) for cell in cells])
    return Column(table.names[index], "category", values, tuple(spellings[key] for key in codes))


def holds_numbers(table: Table, index: int) -> bool:
    """Whether most filled cells are numbers, so that a word among them is a mistake."""
    counts = Counter(table.columns[index])
    filled = {cell: count for cell, count in counts.items() if cell.casefold() not in NO_NUMBER}
    return 2 * sum(count for cell, count in filled.items() if is_number(cell)) > sum(filled.values())


def _holds_codes(table: Table, index: int) -> bool:
    """Whether whole numbers that seldom repeat stand among codes such as A/5 21171, as tickets do."""
    filled = [cell for cell in table.columns[index] if cell.casefold() not in NO_NUMBER]
    others = {cell for cell in filled if not cell.isdecimal()}
    if not others or 2 * len(set(filled)) <= len(filled) or not all(map(is_word, others)):
        return False
    codes = sum(bool(CODE.fullmatch(cell)) for cell in others)
    many = codes >= max(3, len(filled) / 50) and 2 * codes > len(others)
    return many or bool(IDENTIFIER_NAME.fullmatch(table.names[index]))


def numbers(table: Table, index: int) -> Column:
    group = table.options.group
    hint = f", or name the column in {group}.categorical or {group}.ignore"
    return Column(table.names[index], "number", table.numbers(index, hint=hint))


def read_column(table: Table, index: int) -> Column:
    if holds_numbers(table, index) and not _holds_codes(table, index):
        return numbers(table, index)
    return categories(table, index)


def _distinct_whole_share(column: Column) -> float:
    values = column.filled
    return len(np.unique(values)) / len(values) if (values == np.abs(values.round())).all() else 0.0


def reason_to_leave_out(table: Table, index: int, column: Column) -> str:
    """Why the column is no feature, or nothing if it is one."""
    distinct = len(np.unique(column.filled))
    if distinct < 2:
        return "constant" if distinct else "empty"
    if column.kind == "number":
        low, high = column.filled.min(), column.filled.max()
        if DATE_NAME.fullmatch(column.name) and any(a <= low and high <= b for a, b in DATE_RANGES):
            return "dates or times"
        unnamed = table.header and index == 0 and UNNAMED.fullmatch(table.header[0])
        named = IDENTIFIER_NAME.fullmatch(column.name)
        return "an identifier" if (named or unnamed) and _distinct_whole_share(column) == 1 else ""
    if 2 * sum(bool(DATE.fullmatch(label)) for label in column.labels[:200]) > min(distinct, 200):
        return "dates or times"
    if 2 * distinct > len(column.filled):
        return "free text" if 2 * sum(" " in label for label in column.labels) > distinct else "an identifier"
    return f"over {MAX_CATEGORIES} categories" if distinct > MAX_CATEGORIES else ""


def resembles_identifier(index: int, column: Column) -> bool:
    """Whole numbers that seldom repeat could as well be prices or counts, so they only earn a warning."""
    if column.kind != "number":
        return False
    share, rising = _distinct_whole_share(column), (column.filled[1:] >= column.filled[:-1]).all()
    named = IDENTIFIER_NAME.fullmatch(column.name)
    return bool((named and share > 0) or share == 1 or (share >= 0.9 and (index == 0 or rising)))
