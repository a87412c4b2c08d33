"""The user's example curves, from a table in one of three layouts.

columns   x in the first column, and a curve in each other column
rows      x in the first row, and a curve in each other row, after its name if it has one
long      a row for each value, in the columns curve, x and y
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bnnexp.data.curve_layout import (
    CURVE_NAMES,
    X_NAMES,
    Y_NAMES,
    Form,
    Layout,
    counts,
    detect,
    has_fractions,
)
from bnnexp.data.table.cells import fold, is_number, is_word, quoted
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.targets import Curves

LEAST_CURVES, LEAST_POINTS = 5, 4
LARGEST = 1e30  # its square is far from overflowing
WHERE = {"columns": "one in each column", "rows": "one in each row", "long": "one value in each row"}


@dataclass(frozen=True)
class CurveFile:
    curves: Curves
    file: str
    sha256: str
    notes: tuple[str, ...]


def _repeat(values: list[object]) -> tuple[int, int] | None:
    """The positions of the first value that comes twice."""
    first: dict[object, int] = {}
    return next(
        ((first[value], n) for n, value in enumerate(values) if first.setdefault(value, n) != n), None
    )


def _holds_remarks(table: Table, column: int) -> bool:
    cells = table.columns[column]
    return any(map(is_word, cells)) and not any(map(is_number, cells))


def _without(table: Table, columns: Iterable[int], others: list[int], notes: list[str]) -> list[int]:
    notes += [f"Left out {quoted(table.names[n])}: it holds words or the rows' numbers." for n in others]
    return [column for column in columns if column not in others]


def _from_columns(table: Table, first: int, notes: list[str]) -> tuple[Floats, Floats]:
    columns = list(range(first, len(table.columns)))
    across = min(columns, key=lambda n: (fold(table.names[n]) != "x", fold(table.names[n]) not in X_NAMES))
    columns.remove(across)
    x = table.numbers(across, missing=False, hint=": this column must hold x")
    if twice := _repeat(x.tolist()):
        earlier, later = (table.lines[n] for n in twice)
        raise UserError(
            f"{table.file}, line {later}: x = {x[twice[0]]:g} is also on line {earlier}. Give each x once; "
            "for one value in each row, name three columns curve, x and y."
        )
    others = [n for n in columns if _holds_remarks(table, n) or (n < across and counts(table.columns[n]))]
    kept = _without(table, columns, others, notes)
    return x, table.matrix(kept).T if kept else np.empty((0, len(x)))


def _from_rows(table: Table, first: int, notes: list[str]) -> tuple[Floats, Floats]:
    place, numbers = f"{table.file}, line {table.header_line}", table.header_numbers()
    columns = range(first, len(table.columns))
    others = [n for n in columns[1:] if numbers[n] is None and _holds_remarks(table, n)]
    kept = _without(table, columns, others, notes)
    grid = [numbers[n] for n in kept]
    for cell, value in zip(((table.header or ())[n] for n in kept), grid, strict=True):
        if value is None or np.isinf(value):
            raise UserError(f"{place}: {quoted(cell)} is not a number. This row must hold x for each column.")
    if twice := _repeat(list(grid)):
        raise UserError(f"{place}: x = {grid[twice[0]]:g} comes twice. Give each x once.")
    return np.array(grid), table.matrix(kept)


def _long_columns(table: Table, first: int) -> tuple[int, int, int]:
    """The columns of the curve, x and y: by their names, and failing that by what they hold."""
    free = list(range(first, len(table.columns)))
    named = [[n for n in free if fold(table.names[n]) in names] for names in (CURVE_NAMES, X_NAMES, Y_NAMES)]
    curve, x, y = (found if len(found) == 1 else [] for found in named)
    free = [n for n in free if n not in curve + x + y]
    if len(free) == 3 - len(curve + x + y):
        if not y:
            y = [max(free, key=lambda n: (len(set(table.columns[n])), n))]
            free.remove(y[0])
        if len(free) == 2:
            # Words name curves, and x is the likelier to have fractions.
            ranks = [has_fractions(table.columns[n]) - 2 * is_word(table.columns[n][0]) for n in free]
            free = [] if ranks[0] == ranks[1] else free[:: 1 if ranks[0] < ranks[1] else -1]
        curve, x = curve or free[:1], x or free[-1:]
    if not (curve and x and y):
        raise UserError(
            f"{table.file}: cannot tell which column is which. Name three of them curve, x and y."
        )
    return curve[0], x[0], y[0]


def _from_long(table: Table, first: int, notes: list[str]) -> tuple[Floats, Floats]:
    curve, *numeric = _long_columns(table, first)
    if len(table.columns) > first + 3:
        notes.append(f"Used only {', '.join(quoted(table.names[n]) for n in (curve, *numeric))}.")
    labels, (x, y) = table.columns[curve], table.matrix(numeric).T
    if "" in labels:
        raise table.error(curve, "", "names no curve. Give the curve's name in every row.")
    keys = list(zip(map(fold, labels), x.tolist(), strict=True))

    def fault(row: int, message: str) -> UserError:
        return UserError(f"{table.file}, line {table.lines[row]}: the curve {quoted(labels[row])} {message}")

    if twice := _repeat(list(keys)):
        raise fault(
            twice[1], f"has x = {x[twice[1]]:g} on line {table.lines[twice[0]]} too. Give each x once."
        )
    names, owners = np.unique([name for name, _ in keys], return_inverse=True)
    grid, places, sharers = np.unique(x, return_inverse=True, return_counts=True)
    fix = "All curves must have the same values of x."
    for row in np.flatnonzero(2 * sharers[places] <= len(names))[:1]:
        raise fault(row, f"has x = {x[row]}, which most others lack. {fix}")
    for owner, count in Counter(owners.tolist()).items():
        if count < len(grid):
            lacking = np.setdiff1d(grid, x[owners == owner])[0]
            raise fault(int(np.argmax(owners == owner)), f"that starts here lacks x = {lacking}. {fix}")
    values = np.empty((len(names), len(grid)))
    values[owners, places] = y
    return grid, values


def _checked(file: str, x: Floats, values: Floats) -> Curves:
    """In one order, so that every layout of the same curves gives the same prior."""
    if len(values) < LEAST_CURVES or len(x) < LEAST_POINTS:
        raise UserError(
            f"{file} has {len(values)} curves of {len(x)} points. "
            f"Give at least {LEAST_CURVES} curves of {LEAST_POINTS} points."
        )
    if (values == values[0]).all():
        raise UserError(f"{file}: all its curves are the same. A prior needs examples that differ.")
    sizes = np.ptp(x), np.abs(x).max(), np.ptp(values, axis=0).max(), np.abs(values).max()
    if min(sizes) < 1 / LARGEST or max(sizes) > LARGEST:
        raise UserError(f"{file}: its numbers are beyond {1 / LARGEST:g} to {LARGEST:g}. Change their unit.")
    values = values[:, np.argsort(x)]
    # Adding zero turns -0.0 into 0.0.
    return Curves(np.sort(x) + 0.0, values[np.lexsort(values.T[::-1])] + 0.0)


def read_curves(path: str | Path, options: Options, layout: Layout | None = None) -> CurveFile:
    """Raises `UserError` with the line and the fix; where the layout is in doubt, it asks for it."""
    table = read_table(path, replace(options, header=False), keep_index=True)
    form: Form = detect(table, layout, options.header)
    if form.header:
        table = read_table(path, replace(options, header=True), keep_index=True)
    if len(table.columns) < form.first + 3:
        raise UserError(
            f"{table.file} has too few columns for curves. Give x and a column for each curve, "
            f"or the columns curve, x and y; if it has more, set {options.group}.separator."
        )
    reader = {"columns": _from_columns, "rows": _from_rows, "long": _from_long}[form.layout]
    notes = list(table.notes)
    curves = _checked(table.file, *reader(table, form.first, notes))
    read = (
        f"Read {len(curves.values)} curves, {WHERE[form.layout]}, "
        f"at {len(curves.x)} values of x from {curves.x[0]:g} to {curves.x[-1]:g}."
    )
    return CurveFile(curves, table.file, table.sha256, (*notes, read))
