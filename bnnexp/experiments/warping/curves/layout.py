"""Which way the curves of a table run. Reading them across would give a wrong prior, so in doubt it asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import digits
from typing import Literal

import numpy as np

from bnnexp.data.table.cells import DATE, fold, is_number, quoted
from bnnexp.data.table.reader import UNNAMED, Table
from bnnexp.errors import UserError
from bnnexp.experiments.warping.curves.grid import (
    calendar_places,
    evenly_spaced,
    named_places,
    ordered,
    rough_numbers,
)

Layout = Literal["columns", "rows", "long"]

X_NAMES = frozenset({"x", "t", "time", "input", "position", "wavelength"})
Y_NAMES = frozenset({"y", "f", "f(x)", "value", "output"})
CURVE_NAMES = frozenset(
    {"curve", "curve_id", "id", "name", "function", "sample", "series", "subject", "variable", "draw"}
)
ROW_NUMBER_NAME = re.compile(r"(?:|column \d+|unnamed: \d+|#|n|no|nr|id|index|row|obs)\.?")
LONG_FORM = "For one value in each row, name three columns curve, x and y."
PERIOD = re.compile(r"(?:t|h|hour|day|week|wk|month|q|quarter|year)[ _.]?\d+")


@dataclass(frozen=True)
class CurveFormat:
    layout: Layout
    header: bool  # whether the first row holds names or, under "rows", x
    first: int = 0  # columns to pass over: row numbers, or the names of curves


def mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _ordered(cells: Sequence[str]) -> bool:
    return ordered(rough_numbers(cells))


def _evenly_spaced(cells: Sequence[str]) -> bool:
    return evenly_spaced(rough_numbers(cells))


def counts(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells number their rows or columns."""
    return any(list(cells) == [str(start + n) for n in range(len(cells))] for start in starts)


def has_fractions(cells: Sequence[str]) -> bool:
    return bool((rough_numbers(cells[:2000]) % 1).any())


def _named_as_x(names: Sequence[str]) -> list[int]:
    """The places of names such as time, with x itself first. T after S is only a letter."""
    names = [fold(name) for name in names]
    lettered = [n for n in range(1, len(names)) if (names[n - 1], names[n]) in (("s", "t"), ("w", "x"))]
    places = [n for n, name in enumerate(names) if name in X_NAMES and n not in lettered]
    return sorted(places, key=lambda n: names[n] != "x")


def x_column(table: Table, first: int) -> int:
    """Under "columns": the one that is named as x is, or the first. If both could be x, it asks."""
    named = [first + n for n in _named_as_x(table.names[first:])]
    if not named or named[0] == first:
        return first
    other = named[0]
    left, right = table.columns[first], table.columns[other]
    row_numbers = counts(left) and ROW_NUMBER_NAME.fullmatch(fold(table.names[first]))
    if row_numbers or not (first in named or _ordered(left)):
        return other
    if fold(table.names[other]) == "x" and _ordered(right):
        return other
    if _evenly_spaced(right) and (counts(left) or not _evenly_spaced(left)):
        return other
    if _evenly_spaced(left) and not counts(left) and not _ordered(right):
        return first
    raise UserError(
        f"{table.file}: x could be {quoted(table.names[first])} or {quoted(table.names[other])}. "
        f"Name its column in {table.options.group}.x."
    )


def _are_periods(across: Sequence[str], side: Sequence[str]) -> bool:
    """Months above years, or week1, week2 above the numbers of patients: the curves may run either way."""
    if calendar_places(across[:3]) is not None:
        return not has_fractions(side)
    years = side and all(re.fullmatch(r"(?:1[789]|20)\d\d", cell) for cell in side)
    timed = all(PERIOD.fullmatch(fold(name)) for name in across[:3])
    return bool(years and len(across) == 12) or (timed and all(cell.isdecimal() for cell in side))


def _are_measures(cells: Sequence[str]) -> bool:
    """Whether a fraction or a negative number shows that the cells do not merely number something."""
    return has_fractions(cells) or rough_numbers(cells).min() < 0


def _all_numbers(top: Sequence[str], side: Sequence[str]) -> Layout | None:
    """A table with no names. A curve can rise as x does, but hardly in even steps."""
    if counts(top, [0]):  # pandas' names for columns that have none
        return "columns" if _evenly_spaced(side) and not counts(side) else None
    across, down = _evenly_spaced(top), _evenly_spaced([top[0], *side])
    if across == down or counts([top[0], *side]):
        return None
    return "rows" if across else "columns"


def _with_corner(top: Sequence[str], side: Sequence[str]) -> Layout | None:
    """A table whose first cell is a name, or empty."""
    corner, across = fold(top[0]), top[1:]
    if not mostly_numbers(across):
        if _named_as_x(top):
            return "columns"
        if not mostly_numbers(side):
            # Names on both edges: x is on the edge that holds a calendar.
            down = calendar_places(side) is not None or DATE.fullmatch(side[-1])
            if _are_periods(across, ()) == bool(down):
                return None
            return "columns" if down else "rows"
        if _are_periods(across, side):
            return None
        # Names such as day0, day1 run along the curves, so the first is not x.
        alike = corner.rstrip(digits) == fold(top[1]).rstrip(digits)
        numbers_curves = corner in CURVE_NAMES or (not corner and counts(side))
        return "columns" if _ordered(side) and not alike and not numbers_curves else None
    if corner in CURVE_NAMES or not mostly_numbers(side):
        return "rows"
    if corner in X_NAMES and (counts(across) or (has_fractions(side) and not has_fractions(across))):
        return "columns"
    if UNNAMED.fullmatch(top[0]) and counts(side) and not counts(across):
        return "rows" if _are_measures(across) else None
    if UNNAMED.fullmatch(top[0]) and counts(across):
        return "columns" if _evenly_spaced(side) and _are_measures(side) else None
    return None


def _is_long(top: Sequence[str]) -> bool:
    names = set(map(fold, top))
    return len(top) == 3 or all(names & known for known in (CURVE_NAMES, X_NAMES, Y_NAMES))


def _holds_names(cells: Sequence[str], beside: Sequence[str]) -> bool:
    """Whether a first column names or classes the curves: words, a count, or whole numbers beside others."""
    steps = np.diff(rough_numbers(cells))
    return (
        not mostly_numbers(cells)
        or (steps == 1).all()
        or (has_fractions(beside) and not has_fractions(cells))
    )


def without_grid(table: Table, layout: Layout | None, header: bool | None) -> CurveFormat:
    """`detect` for a table that the user says has no x."""
    group = table.options.group
    if layout not in ("rows", "columns"):
        raise UserError(f"{group}.grid=false needs {group}.layout=rows or columns: the way that curves run.")
    top = [column[0] for column in table.columns]
    if header is None:
        header = not mostly_numbers(top) or counts(top[1:])
    if len(top) < 3:
        return CurveFormat(layout, header)
    side, beside = (column[1:] if header else column for column in table.columns[:2])
    if layout == "columns":
        return CurveFormat(layout, header, int(not mostly_numbers(side) or counts(side)))
    # The first of day0, day1 and so on is a point like the others.
    alike = header and named_places(top) is not None
    labelled = header and not alike and named_places(top[1:]) is not None
    return CurveFormat(layout, header, int(labelled or (not alike and _holds_names(side, beside))))


def detect(table: Table, layout: Layout | None, header: bool | None, x_named: bool) -> CurveFormat:
    """`table` was read without a header; the rest is what the user stated."""
    top, group = [column[0] for column in table.columns], table.options.group
    if len(top) < 3:
        return CurveFormat("columns", False)
    side, following = table.columns[0][1:], table.columns[1][1:]
    # pandas and R write the rows' numbers first, under no name.
    numbered = bool(UNNAMED.fullmatch(top[0])) and counts(side) and not is_number(top[1])
    known = _is_long(top[1:]) or fold(top[1]) in X_NAMES | CURVE_NAMES
    first = int(numbered and (known or _evenly_spaced(following) or not mostly_numbers(following)))
    top, side = top[first:], table.columns[first][1:]
    named = not is_number(top[0])
    if layout is None and _is_long(top) and any(len(set(c)) <= len(c) / 2 + 1 for c in table.columns):
        layout = "long"
    if layout is None and x_named:
        layout = "columns"
    layout = layout or (_with_corner if named else _all_numbers)(top, side)
    if layout is None:
        raise UserError(
            f"{table.file}, line {table.lines[0]}: cannot tell where x is. If it is the first column set "
            f"{group}.layout=columns, if the first row {group}.layout=rows; name another column in "
            f"{group}.x. With no x, add {group}.grid=false for x = 1…n. {LONG_FORM}"
        )
    if layout == "rows":
        # A header of Jan, Feb and so on from its first cell has no column of names below it.
        return CurveFormat(layout, True, first + 1 if named and named_places(top) is None else first)
    if header is None:
        # Under "long", the name of a curve is one word in a row of data.
        header = counts(top, [0]) or (sum(map(is_number, top)) < 2 if layout == "long" else named)
    return CurveFormat(layout, header, first)
