"""A table of test rows or rows to predict, read by a model's record of its training table."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import ColumnCode
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.data.table.cells import (
    MISSING,
    NO_NUMBER,
    TRUTH,
    any_number,
    counted,
    finder,
    fold,
    listed,
    quoted,
    so_many,
    tidy,
)
from bnnexp.data.table.expected import Expected
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import Numbers, Table, read_table
from bnnexp.errors import UserError

# A value is well outside the training range beyond this share of the range's width.
FAR = 0.1
# The fits run in single precision, where larger inputs overflow.
MAX_MAGNITUDE = 1e9
# Fewer unknown labels than this say nothing of how the column is coded.
FEW_UNKNOWN = 3
LEAST_FAMILY = 5
# A run's rows/ files add this to the user's names that are also their own.
USERS_OWN = " (yours)"


class MissingColumns(UserError):
    pass


def _needed(schema: TableSchema, target: bool) -> Sequence[ColumnCode]:
    return schema.encoding.features + (schema.encoding.target,) * target


def read_for(schema: TableSchema, path: str | Path, options: Options, target: bool = False) -> Table:
    codes, predicted = _needed(schema, target), schema.encoding.target
    # A DataFrame's columns 0, 1 and 2 have no names that a file's first row could show.
    names = frozenset("#" * (code.name.isdecimal() and not schema.named) + fold(code.name) for code in codes)
    labels = frozenset(fold(label) for code in codes for label in code.labels if label)
    # The median of whole numbers is whole, or in an older model halfway between two.
    fractional = not predicted.labels and not (2 * predicted.fill).is_integer()
    return read_table(path, options, Expected(names, labels, schema.marks, fractional))


def _by_position(schema: TableSchema, table: Table, names: Sequence[str]) -> list[int | None]:
    """Unnamed columns are those needed, or the training table's with or without its target."""
    untargeted = [name for name in schema.columns if name != schema.encoding.target.name]
    layouts = {len(own): own for own in (names, untargeted, schema.columns) if set(names) <= set(own)}
    # An empty column at the end may be one of them, or a trailing separator.
    fitting = [own for count, own in layouts.items() if table.positions[-1] <= count <= table.width]
    places = {tuple(own.index(name) + 1 for name in names) for own in fitting}
    if len(places) != 1:
        count = f"{table.positions[-1]}{f' or {table.width}' * (table.width > table.positions[-1])}"
        raise UserError(
            f"{table.file} has {count} columns, and the model takes {' or '.join(map(str, layouts))}. "
            "Give them as in the training table, with or without its target, and no trailing separator."
        )
    return [table.positions.index(place) if place in table.positions else None for place in places.pop()]


def _places(schema: TableSchema, table: Table, names: Sequence[str]) -> list[int | None]:
    """Each name's column. The reader leaves out an empty one that has no name."""
    given, trained = finder(table.names, tidy, fold), finder(schema.columns, tidy, fold)
    places, missing = [], []
    for name in names:
        place = given(name + USERS_OWN)
        # Of the training table's t and T, neither stands in for the other.
        if place is None and ((place := given(name)) is None or trained(table.names[place]) != trained(name)):
            missing.append(name)
        places.append(place)
    if table.header and not missing:
        return places
    if not schema.named or not (table.named or table.is_file):
        return _by_position(schema, table, names)
    fix = "" if table.header else " Give it a header."
    raise MissingColumns(
        f"{table.file} lacks the model's column{'s' * (len(missing) > 1)} {listed(missing or names)}.{fix}"
    )


def _value(label: str) -> float | None:
    """What "1", "1.0" and "True" share."""
    return TRUTH.get(fold(label), any_number(label))


def _loosely(label: str) -> str:
    return fold(unicodedata.normalize("NFKC", label)).removesuffix(".")


def _of_one_family(labels: Sequence[str], known: int) -> bool:
    """Whether new labels go on from the known ones, as store_17 does from store_1 to store_9."""
    return known >= LEAST_FAMILY and len({fold(label)[:3] for label in labels}) == 1


def _coded(
    table: Table, index: int, known_as: ColumnCode, most_new: float, notes: list[str]
) -> NDArray[np.float64]:
    """Each cell's place among the labels. An unknown one counts as missing, up to a share of the cells."""
    cells, name, labels = table.columns[index], quoted(table.names[index]), known_as.labels
    keep = table.options.case == "keep" or len(set(map(fold, labels))) < len(labels)
    find, counts = finder(labels, tidy, _value, *([] if keep else [fold, _loosely])), Counter(cells)
    codes = {cell: code for cell in counts if (code := find(cell)) is not None}
    new = Counter(
        {cell: n for cell, n in counts.items() if cell not in codes and fold(cell) not in NO_NUMBER}
    )
    known = sum(counts[cell] for cell in codes if cell)
    # pandas reads the label NA as a gap, and R writes a blank as NA. A target has no spread, and nor has a
    # model of format 1, which keeps its own way with gaps.
    gaps = [code for code, label in enumerate(labels) if fold(label) in MISSING | {"none"}]
    if gaps and known_as.spread:
        codes |= {cell: gaps[0] for cell in counts if cell not in codes and fold(cell) in MISSING}
    if new and not most_new:
        raise table.error(
            index, next(iter(new)), "is no label of the training table. Mend or remove the row."
        )
    most = new.total() >= FEW_UNKNOWN and new.total() > most_new * (new.total() + known)
    if most and not _of_one_family([*filter(None, labels), *new], len(labels)):
        fix = "set data.new_labels=true" if table.is_file else "replace them with NaN"
        message = (
            f"is unknown, like most of its column. The model knows {listed(labels)}. If they are new, {fix}."
        )
        raise table.error(index, next(iter(new)), message)
    if new:
        first = table.place(cells.index(next(iter(new))))
        notes.append(
            f"{table.file}: {name} has a category that the training table lacks in "
            f"{so_many(new.total(), 'cell')}, first on {first}. It counts as missing."
        )
    respelled = (cell for cell, code in codes.items() if tidy(cell) != labels[code] and _value(cell) is None)
    if merged := [
        f"{counted(Counter({cell: counts[cell]}))} as {quoted(labels[codes[cell]])}" for cell in respelled
    ]:
        notes.append(f"{table.file}, {name}: read {'; '.join(merged)}.")
    return np.array([codes.get(cell, math.nan) for cell in cells], dtype=float)


def _numbers(table: Table, index: int) -> NDArray[np.float64]:
    cells = table.columns[index]
    truth_or_gap = NO_NUMBER.union(TRUTH)
    if not isinstance(cells, Numbers) and all(cell.casefold() in truth_or_gap for cell in cells):
        return np.array([TRUTH.get(cell.casefold(), math.nan) for cell in cells], dtype=float)
    return table.numbers(index)


def values_of(table: Table, index: int, code: ColumnCode, notes: list[str]) -> NDArray[np.float64]:
    """Of a column in which every label must be known."""
    return _coded(table, index, code, 0, notes) if code.labels else _numbers(table, index)


def check_reach(codes: Sequence[ColumnCode], rows: NDArray[np.float64]) -> None:
    """The scale is the training rows', so another row can overflow where none of them does."""
    for code, values in zip(codes, rows.T, strict=True):
        far = np.abs(values - code.scaling.centre) > MAX_MAGNITUDE * code.scaling.scale
        if far.any():
            raise UserError(
                f"{quoted(code.name)} holds {values[far][0]:g} in a row to predict, too far from the "
                "training rows' values to fit. Mend or remove the row."
            )


def note_gaps(
    source: str, codes: Sequence[ColumnCode], rows: NDArray[np.float64], how: str = ""
) -> list[str]:
    """`how` is the way in which those are filled that have no mark."""
    gaps, notes = np.isnan(rows[:, : len(codes)]), []
    for marked, done in (
        (True, "marked {} as blank, which the model learns from"),
        (False, f"filled {{}} {how}"),
    ):
        own = {
            code.name: n
            for code, n in zip(codes, gaps.sum(axis=0), strict=True)
            if n and code.marked == marked
        }
        if own:
            cells = f"{so_many(int(sum(own.values())), 'missing cell')} of {listed(list(own))}"
            notes.append(f"{source}: {done.format(cells)}.")
    return notes


def note_far_values(schema: TableSchema, rows: NDArray[np.float64], place: Callable[[int], str]) -> list[str]:
    """Of each numeric feature that leaves its training range. `place` names a row."""
    notes = []
    for code, (low, high), values in zip(schema.encoding.features, schema.ranges, rows.T, strict=False):
        far = np.flatnonzero(np.maximum(low - values, values - high) > FAR * (high - low))
        if len(far) and not code.labels:
            notes.append(
                f"In {len(far):,} of {so_many(len(rows), 'row')}, {quoted(code.name)} is well outside its "
                f"training range, about {low:g} to {high:g}, first on {place(far[0])}."
            )
    return notes


def rows_of(schema: TableSchema, table: Table, notes: list[str], target: bool = False) -> NDArray[np.float64]:
    """(rows, features), or with the target last; NaN where a cell is missing. No other column is read."""
    codes = _needed(schema, target)
    rows = np.full((len(table.lines), len(codes)), np.nan)
    places = _places(schema, table, [code.name for code in codes])
    for column, code, index in zip(rows.T, codes, places, strict=True):
        if index is None:
            continue
        if code.labels and code is not schema.encoding.target:
            column[:] = _coded(table, index, code, 1 if table.options.new_labels else 1 / 2, notes)
        else:
            column[:] = values_of(table, index, code, notes)
    check_reach(codes, rows)
    how = "with the training median or commonest label"
    if schema.encoding.spreads_gaps and not target:
        how = "afresh for each draw, which widens the intervals"
    notes += note_gaps(table.file, schema.encoding.features, rows, how)
    notes += note_far_values(schema, rows, table.place)
    return rows
