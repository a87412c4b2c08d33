"""The user's example curves, from a table in one of three layouts.

columns   x in the first column, and a curve in each other column
rows      x in the first row, and a curve in each other row, after its name if it has one
long      a row for each value, in the columns curve, x and y
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bnnexp.data.table.cells import counted, fold, is_number, is_word, quoted, tidy
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import UNNAMED, Table, read_table
from bnnexp.errors import UserError
from bnnexp.experiments.warping.curves.grid import (
    calendar_places,
    named_places,
    ordered_names,
    resembles_curve,
)
from bnnexp.experiments.warping.curves.layout import (
    CURVE_NAMES,
    LONG_FORM,
    X_NAMES,
    Y_NAMES,
    CurveFormat,
    Layout,
    counts,
    detect,
    has_fractions,
    mostly_numbers,
    without_grid,
    x_column,
)
from bnnexp.numerics.gaussian import Floats
from bnnexp.warping.processes import Curves

LEAST_CURVES, LEAST_POINTS = 5, 4
LARGEST = 1e30  # its square is far from overflowing
WHERE = {"columns": "one in each column", "rows": "one in each row", "long": "one value in each row"}
GRID_FORMS = "as numbers or as rising names such as Jan, Feb or day0, day7"


@dataclass(frozen=True)
class CurveFile:
    curves: Curves
    file: str
    sha256: str
    notes: tuple[str, ...]


def _repeat(values: Iterable[object]) -> tuple[int, int] | None:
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


def _from_names(names: Sequence[str], x: Floats, notes: list[str]) -> Floats:
    ends = (f"{quoted(names[n])} is {x[n]:g}" for n in (int(x.argmin()), int(x.argmax())))
    notes.append(f"Names stand for x: {' and '.join(ends)}.")
    return x


def _no_grid(table: Table, place: str, part: str) -> UserError:
    key = f"{table.options.group}.grid"
    return UserError(
        f"{place}: there seems to be no grid, since this {part} looks like one more curve. "
        f"Add x, or set {key}=false for x = 1…n; if it is x, set {key}=true."
    )


def _from_columns(
    table: Table, first: int, across: int, sure: bool, notes: list[str]
) -> tuple[Floats, Floats]:
    """`across` is the column of x, and `sure` whether the user has said that there is a grid."""
    name, cells, group = quoted(table.names[across]), table.columns[across], table.options.group
    notes.append(f"Took x from {name}.")
    if mostly_numbers(cells):
        x = table.numbers(across, missing=False, hint=": this column must hold x")
    elif (places := ordered_names(cells)) is not None:
        x = _from_names(cells, places, notes)
    else:
        raise UserError(
            f"{table.file}: {name} must hold x, {GRID_FORMS}. Name another column in {group}.x, or set "
            f"{group}.layout=columns {group}.grid=false for x = 1…n. {LONG_FORM}"
        )
    columns = [n for n in range(first, len(table.columns)) if n != across]
    others = [n for n in columns if _holds_remarks(table, n) or (n < across and counts(table.columns[n]))]
    kept = _without(table, columns, others, notes)
    if twice := _repeat(x.tolist()):
        earlier, later = (table.lines[n] for n in twice)
        raise UserError(
            f"{table.file}, line {later}: x = {x[twice[0]]:g} is also on line {earlier}. Give each x once. "
            f"{LONG_FORM}"
        )
    values = table.matrix(kept).T if kept else np.empty((0, len(x)))
    # A name that is only the first of a, b, c or of run1, run2 does not mark x.
    named = bool(table.header) and named_places(table.names[first:]) is None and len(table.names[across]) > 1
    if not sure and fold(table.names[across]) not in X_NAMES and resembles_curve(x, values, named):
        raise _no_grid(table, f"{table.file}, {name}", "column")
    return x, values


def _from_rows(table: Table, first: int, sure: bool, notes: list[str]) -> tuple[Floats, Floats]:
    place, numbers = f"{table.file}, line {table.header_line}", table.header_numbers()
    columns = range(first, len(table.columns))
    others = [n for n in columns[1:] if numbers[n] is None and _holds_remarks(table, n)]
    kept = _without(table, columns, others, notes)
    header = table.header or ()
    notes.append(f"Took x from line {table.header_line}.")
    names, grid = [header[n] for n in kept], [numbers[n] for n in kept]
    if (places := ordered_names(names)) is not None:
        return _from_names(names, places, notes), table.matrix(kept)
    for cell, value in zip(names, grid, strict=True):
        if value is None or np.isinf(value):
            group = table.options.group
            raise UserError(
                f"{place}: {quoted(cell)} is not a number. This row must hold x for each column, "
                f"{GRID_FORMS}; or set {group}.layout=rows {group}.grid=false for x = 1…n."
            )
    x, values = np.array(grid), table.matrix(kept)
    announced = first > 0 and (
        UNNAMED.fullmatch(header[0]) or fold(header[first - 1]) in CURVE_NAMES | X_NAMES
    )
    if not (sure or announced) and resembles_curve(x, values, named=False):
        raise _no_grid(table, place, "row")
    if twice := _repeat(grid):
        raise UserError(f"{place}: x = {grid[twice[0]]:g} comes twice. Give each x once.")
    return x, values


def _from_values_alone(table: Table, form: CurveFormat, notes: list[str]) -> tuple[Floats, Floats]:
    columns = range(form.first, len(table.columns))
    kept = _without(table, columns, [n for n in columns[1:] if _holds_remarks(table, n)], notes)
    values = table.matrix(kept) if form.layout == "rows" else table.matrix(kept).T
    if table.header:
        notes.append(f"Line {table.header_line} was read as names.")
    notes.append(f"Took x = 1…{values.shape[1]}, as {table.options.group}.grid=false says.")
    return np.arange(1.0, values.shape[1] + 1), values


def _likeness_to_x(cells: Sequence[str]) -> int:
    """Words name curves, unless they are months or weekdays; and x is the likelier to have fractions."""
    if is_word(cells[0]):
        return 0 if calendar_places(cells[:1]) is None else 1
    return 3 if has_fractions(cells) else 2


def _long_columns(table: Table, first: int, across: int | None) -> tuple[int, int, int]:
    """The columns of the curve, x and y: by their names, and failing that by what they hold."""
    free = list(range(first, len(table.columns)))
    named = [[n for n in free if fold(table.names[n]) in names] for names in (CURVE_NAMES, X_NAMES, Y_NAMES)]
    curve, x, y = (found if len(found) == 1 else [] for found in named)
    if across is not None:
        curve, x, y = [n for n in curve if n != across], [across], [n for n in y if n != across]
    free = [n for n in free if n not in curve + x + y]
    if len(free) == 3 - len(curve + x + y):
        if not y:
            y = [max(free, key=lambda n: (len(set(table.columns[n])), n))]
            free.remove(y[0])
        if len(free) == 2:
            likeness = {n: _likeness_to_x(table.columns[n]) for n in free}
            free = sorted(free, key=likeness.__getitem__) if len(set(likeness.values())) == 2 else []
        curve, x = curve or free[:1], x or free[-1:]
    if not (curve and x and y):
        raise UserError(
            f"{table.file}: cannot tell which column is which. Name three of them curve, x and y."
        )
    return curve[0], x[0], y[0]


def _curve_names(labels: Sequence[str], x: Floats, notes: list[str]) -> list[str]:
    """Spellings that differ in case or spacing are one curve, unless they share an x as a and A would."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label in labels:
        spellings[fold(label)][label] += 1
    names = list(map(fold, labels))
    if _repeat(zip(names, x.tolist(), strict=True)):
        return list(map(tidy, labels))
    for own in spellings.values():
        if len(own) > 1:
            notes.append(f"Read {counted(own)} as one curve.")
    return names


def _from_long(table: Table, first: int, across: int | None, notes: list[str]) -> tuple[Floats, Floats]:
    curve, across, up = _long_columns(table, first, across)
    chosen = [quoted(table.names[n]) for n in (curve, across, up)]
    notes.append(f"Took the curve's name from {chosen[0]}, x from {chosen[1]} and y from {chosen[2]}.")
    if unused := [n for n in range(first, len(table.columns)) if n not in (curve, across, up)]:
        notes.append(f"Left out {', '.join(quoted(table.names[n]) for n in unused)}.")
    labels, y, cells = table.columns[curve], table.numbers(up, missing=False), table.columns[across]
    if (named := named_places(cells)) is None:
        x = table.numbers(across, missing=False, hint=f": this column must hold x, {GRID_FORMS}")
    else:
        x = _from_names(cells, named, notes)
    if "" in labels:
        raise table.error(curve, "", "names no curve. Give the curve's name in every row.")
    keys = list(zip(_curve_names(labels, x, notes), x.tolist(), strict=True))

    def fault(row: int, message: str) -> UserError:
        return UserError(f"{table.file}, line {table.lines[row]}: the curve {quoted(labels[row])} {message}")

    if twice := _repeat(keys):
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
    with np.errstate(over="ignore"):
        sizes = np.ptp(x), np.abs(x).max(), np.ptp(values, axis=0).max(), np.abs(values).max()
    if min(sizes) < 1 / LARGEST or max(sizes) > LARGEST:
        raise UserError(f"{file}: its numbers are beyond {1 / LARGEST:g} to {LARGEST:g}. Change their unit.")
    values = values[:, np.argsort(x)]
    # Adding zero turns -0.0 into 0.0.
    return Curves(np.sort(x) + 0.0, values[np.lexsort(values.T[::-1])] + 0.0)


def read_curves(
    path: str | Path,
    options: Options,
    layout: Layout | None = None,
    x: str | None = None,
    grid: bool | None = None,
) -> CurveFile:
    """`x` names the column of x, and `grid` says whether the file has x at all; None detects either.

    Raises `UserError` with the line and the fix; where the layout is in doubt, it asks for it.
    """
    if x is not None and (layout == "rows" or grid is False):
        raise UserError(f"{options.group}.x names a column of x, and these keys say there is none. Drop it.")
    table = read_table(path, replace(options, header=False), keep_index=True)
    if len(table.lines) < LEAST_POINTS:
        raise UserError(
            f"{table.file} has too few rows. Give at least {LEAST_CURVES} curves of {LEAST_POINTS} points."
        )
    if grid is False:
        form = without_grid(table, layout, options.header)
    else:
        form = detect(table, layout, options.header, x is not None)
    if form.header:
        table = read_table(path, replace(options, header=True), keep_index=True)
    if len(table.columns) < form.first + 3:
        raise UserError(
            f"{table.file} has too few columns for curves. Give x and a column for each curve, "
            f"or the columns curve, x and y; if it has more, set {options.group}.separator."
        )
    notes = list(table.notes)
    across = None if x is None else table.find(x, f"{options.group}.x")
    for column in range(form.first):
        if column != across:
            notes.append(f"Left out {quoted(table.names[column])}: it names or numbers the rows.")
    if grid is False:
        found = _from_values_alone(table, form, notes)
    elif form.layout == "rows":
        found = _from_rows(table, form.first, bool(grid), notes)
    elif form.layout == "long":
        found = _from_long(table, form.first, across, notes)
    else:
        across = x_column(table, form.first) if across is None else across
        found = _from_columns(table, form.first, across, bool(grid or x), notes)
    curves = _checked(table.file, *found)
    read = (
        f"Read {len(curves.values)} curves, {WHERE[form.layout]}, at {len(curves.x)} values of x from "
        f"{curves.x[0]:g} to {curves.x[-1]:g}."
    )
    return CurveFile(curves, table.file, table.sha256, (*notes, read))
