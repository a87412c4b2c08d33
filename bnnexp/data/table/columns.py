"""What each column of a table is: numbers, categories, or something that no model should see."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.cells import DATE, MISSING, NO_NUMBER, fold, is_number, is_word, tidy
from bnnexp.data.table.reader import UNNAMED, Numbers, Table

MAX_CATEGORIES = 100
IDENTIFIER_NAME = re.compile(r"(?i:(?:.*[ _.-])?(?:id|uuid)|id[ _.-].*|index|row|#)|.*[a-z]I[dD]")
SERIAL_NAME = re.compile(r"(?:.*[ _.-])?(?:no|nr|number|code|key|serial)\.?", re.IGNORECASE)
# A spelling this many times rarer than the commonest is a slip.
SLIP = 10
CODE = re.compile(r"[A-Za-z].*[0-9].*|[0-9]{4,}[A-Z]{1,2}")
DATE_NAME = re.compile(r"day|(?:.*[ _.-])?(?:date|datetime|timestamp)(?:[ _.-].*)?", re.IGNORECASE)
# Dates as numbers: a spreadsheet's days, YYYYMMDD, and Unix seconds or milliseconds.
DATE_RANGES = ((15_000, 75_000), (1900_01_01, 2100_12_31), (3e8, 4e9), (3e11, 4e12))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category"]
    values: NDArray[np.float64]  # (rows,): numbers, or places in `labels`; NaN where missing
    labels: tuple[str, ...] = ()
    merged: tuple[Counter[str], ...] = ()  # the counts of the spellings of each label that has several

    @property
    def filled(self) -> NDArray[np.float64]:
        return self.values[~np.isnan(self.values)]

    @property
    def mean(self) -> float:
        count = len(self.filled)
        return math.fsum(self.filled / count) if count and self.kind == "number" else math.nan

    def as_categories(self, cells: Sequence[str]) -> "Column":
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

    def with_blank(self) -> "Column":
        """In a feature, a blank is a category of its own."""
        if not self.labels or len(self.filled) == len(self.values):
            return self
        return replace(self, labels=("", *self.labels), values=np.nan_to_num(self.values + 1))


def label_order(label: str) -> tuple[str, str]:
    """Retyping a label in another case does not move it, and so does not change the model."""
    return fold(label), label


def case_has_meaning(counts: Counter[str]) -> bool:
    """Yes, yes and YES are ways to write a word, but CM and Cm, or hid and hId, may well be two codes."""
    most = max(counts.values())
    common = {tidy(cell) for cell, count in counts.items() if count > 1 and SLIP * count > most}
    if len(common) < 2:
        return False
    word = min(common).lower()
    if sum(map(str.isalpha, word)) < 3 and word not in ("no", "ok", "ja", "si", "sí"):
        return True
    return not common <= {word, word.upper(), word.title(), word.capitalize()}


def _spellings(cells: Counter[str], key: Callable[[str], str]) -> list[Counter[str]]:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in cells.items():
        groups[key(cell)][cell] = count
    return [groups[label] for label in sorted(groups, key=label_order)]


def categories(table: Table, index: int, gaps: Collection[str] = ("",)) -> Column:
    """The spellings of a label are one category, under the commonest of them. `gaps` are folded."""
    cells = Counter(table.columns[index])
    groups = _spellings(cells, fold)
    # A DataFrame has no key to ask with, and its own distinction stands.
    if table.options.case == "keep" or (not table.is_file and any(map(case_has_meaning, groups))):
        groups = _spellings(cells, tidy)
    groups = [counts for counts in groups if fold(min(counts)) not in gaps]
    codes = {cell: float(code) for code, counts in enumerate(groups) for cell in counts}
    values = np.array([codes.get(cell, math.nan) for cell in table.columns[index]])
    labels = tuple(tidy(counts.most_common(1)[0][0]) for counts in groups)
    return Column(table.names[index], "category", values, labels, tuple(g for g in groups if len(g) > 1))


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


def read_column(table: Table, index: int) -> Column:
    stored, group = isinstance(table.columns[index], Numbers), table.options.group
    if not stored and (not holds_numbers(table, index) or _holds_codes(table, index)):
        return categories(table, index)
    by_key = f"name the column in {group}.categorical or {group}.ignore"
    fix = by_key if table.is_file else "make it categorical"
    return Column(table.names[index], "number", table.numbers(index, hint=f", or {fix}"))


def _distinct_whole_share(column: Column) -> float:
    values = column.filled
    return len(np.unique(values)) / len(values) if (values == np.abs(values.round())).all() else 0.0


def reason_to_leave_out(table: Table, index: int, column: Column, declared: bool = False) -> str:
    """Why the column is no feature, or nothing if it is one. Dates that are `declared` labels may be one."""
    named = [code for code, label in enumerate(column.labels) if fold(label) not in MISSING]
    filled = column.filled[np.isin(column.filled, named)] if column.labels else column.filled
    distinct = len(np.unique(filled))
    if not distinct or len(np.unique(column.with_blank().filled)) < 2:
        return "constant" if distinct else "empty"
    if column.kind == "number":
        low, high = column.filled.min(), column.filled.max()
        if DATE_NAME.fullmatch(column.name) and any(a <= low and high <= b for a, b in DATE_RANGES):
            return "dates or times"
        unnamed = table.header and index == 0 and UNNAMED.fullmatch(table.header[0])
        suspect = unnamed or IDENTIFIER_NAME.fullmatch(column.name)
        return "an identifier" if suspect and _distinct_whole_share(column) == 1 else ""
    dates = sum(bool(DATE.fullmatch(label)) for label in column.labels[:200])
    if not declared and 2 * dates > min(distinct, 200):
        return "dates or times"
    if 2 * distinct > max(len(filled), 4):
        return "free text" if 2 * sum(" " in label for label in column.labels) > distinct else "an identifier"
    return f"over {MAX_CATEGORIES} categories" if distinct > MAX_CATEGORIES else ""


def resembles_identifier(table: Table, index: int, column: Column) -> bool:
    """Whole numbers that seldom repeat could as well be prices or counts, so more must point to it."""
    if column.kind != "number" or not (share := _distinct_whole_share(column)):
        return False
    values = column.filled
    counts = np.ptp(values) < 1.2 * len(values) or not np.ptp(np.diff(values))
    suspect = counts or SERIAL_NAME.fullmatch(column.name) or (index == 0 and not table.header)
    return bool(IDENTIFIER_NAME.fullmatch(column.name) or (share >= 0.9 and suspect))
