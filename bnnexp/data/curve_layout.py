"""Which way the curves of a table run. Reading them across would give a wrong prior, so in doubt it asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import digits
from typing import Literal

import numpy as np

from bnnexp.data.table.cells import fold, is_number, parse_number
from bnnexp.data.table.reader import UNNAMED, Table
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats

Layout = Literal["columns", "rows", "long"]

X_NAMES = frozenset({"x", "t", "time", "input", "position", "wavelength"})
Y_NAMES = frozenset({"y", "f", "f(x)", "value", "output"})
CURVE_NAMES = frozenset(
    {"curve", "curve_id", "id", "name", "function", "sample", "series", "subject", "variable", "draw"}
)


@dataclass(frozen=True)
class Form:
    layout: Layout
    header: bool  # whether the first row holds names or, under "rows", x
    first: int = 0  # columns to pass over: row numbers, or the names of curves


def _values(cells: Sequence[str]) -> Floats:
    """Of the cells that are numbers. It is rough: the reader proper names any cell that is at fault."""
    values = [parse_number(cell, "point") or parse_number(cell, "comma") for cell in cells if is_number(cell)]
    return np.clip([value or 0.0 for value in values], -1e300, 1e300)


def _numeric(cells: Sequence[str]) -> bool:
    return 2 * len(_values(cells)) > len(cells)


def _ordered(cells: Sequence[str]) -> bool:
    steps = np.diff(_values(cells))
    return len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())


def _evenly_spaced(cells: Sequence[str]) -> bool:
    """Up to rounding, and to a few gaps."""
    steps = np.abs(np.diff(_values(cells)))
    return _ordered(cells) and np.isclose(steps, np.median(steps), rtol=0.03, atol=0).mean() >= 0.9


def counts(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells number their rows or columns."""
    return any(list(cells) == [str(start + n) for n in range(len(cells))] for start in starts)


def has_fractions(cells: Sequence[str]) -> bool:
    return bool((_values(cells[:2000]) % 1).any())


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
    if not _numeric(across):
        if X_NAMES & set(map(fold, top)) or not _numeric(side):
            return "columns"
        # Names such as day0, day1 run along the curves, so the first is not x.
        alike = corner.rstrip(digits) == fold(top[1]).rstrip(digits)
        numbers_curves = corner in CURVE_NAMES or (not corner and counts(side))
        return "columns" if _ordered(side) and not alike and not numbers_curves else None
    if corner in CURVE_NAMES or not _numeric(side):
        return "rows"
    if corner in X_NAMES and (counts(across) or (has_fractions(side) and not has_fractions(across))):
        return "columns"
    if UNNAMED.fullmatch(top[0]) and counts(side) and not counts(across):
        return "rows" if has_fractions(across) or _values(across).min() < 0 else None
    if UNNAMED.fullmatch(top[0]) and counts(across):
        return (
            "columns" if _evenly_spaced(side) and (has_fractions(side) or _values(side).min() < 0) else None
        )
    return None


def _is_long(top: Sequence[str]) -> bool:
    names = set(map(fold, top))
    return len(top) == 3 or all(names & known for known in (CURVE_NAMES, X_NAMES, Y_NAMES))


def detect(table: Table, layout: Layout | None, header: bool | None) -> Form:
    """`table` was read without a header; `layout` and `header` are what the user stated."""
    top, group = [column[0] for column in table.columns], table.options.group
    if len(top) < 3:
        return Form("columns", False)
    side, following = table.columns[0][1:], table.columns[1][1:]
    # pandas and R write the rows' numbers first, under no name.
    numbered = bool(UNNAMED.fullmatch(top[0])) and counts(side) and not is_number(top[1])
    known = _is_long(top[1:]) or fold(top[1]) in X_NAMES | CURVE_NAMES
    first = int(numbered and (known or _evenly_spaced(following) or not _numeric(following)))
    top, side = top[first:], table.columns[first][1:]
    named = not is_number(top[0])
    if layout is None and _is_long(top) and any(len(set(c)) <= len(c) / 2 + 1 for c in table.columns):
        layout = "long"
    layout = layout or (_with_corner if named else _all_numbers)(top, side)
    if layout is None:
        raise UserError(
            f"{table.file}, line {table.lines[0]}: cannot tell where x is. If it is the first column set "
            f"{group}.layout=columns, if the first row {group}.layout=rows; if it is neither, add it."
        )
    if layout == "rows":
        return Form(layout, True, first + named)
    if header is None:
        # Under "long", the name of a curve is one word in a row of data.
        header = counts(top, [0]) or (sum(map(is_number, top)) < 2 if layout == "long" else named)
    return Form(layout, header, first)
