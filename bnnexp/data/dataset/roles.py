"""Which column is the target, which are features, and what the task is."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bnnexp.data.table import columns
from bnnexp.data.table.cells import MISSING, counted, fold, is_number, quoted
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError

MAX_CLASSES = 50
# A target of whole numbers with more values than this is guessed to be a quantity.
GUESSED_CLASSES = 10
# Programs write these for a gap, but they also name North America, sodium or the absence of an illness.
LABEL_OR_GAP = frozenset({"na", "n/a", "nan", "null", "none"})


@dataclass(frozen=True)
class Choices:
    """What the user may state about the columns, each by name or number. None leaves it to a guess."""

    target: str | None = None
    ignore: tuple[str, ...] | None = None
    categorical: tuple[str, ...] | None = None
    task: Literal["classification", "regression"] | None = None
    standardize: bool = True
    na: Literal["label", "gap"] | None = None
    duplicates: Literal["drop", "keep"] = "drop"
    keep_constants: bool = False  # for a network that knows a feature by its place, as it does a pixel
    seems_classes: bool = False  # whether the guess is classes, whatever their number


@dataclass(frozen=True)
class Role:
    """A column as it was read, and its part."""

    column: Column
    role: Literal["feature", "target", "ignored"]
    reason: str = ""  # why it is ignored


def _leniently(table: Table, index: int) -> Column:
    """A column that plays no part may hold anything."""
    try:
        return columns.read_column(table, index)
    except UserError:
        return columns.categories(table, index)


def _declared(table: Table, index: int, keys: Choices) -> bool:
    named = (table.find(name, "data.categorical") for name in keys.categorical or ())
    return index in named or table.positions[index] in table.nominal


def _read(table: Table, index: int, keys: Choices) -> Column:
    if not _declared(table, index, keys):
        return columns.read_column(table, index)
    cells = table.columns[index]
    by_value = _leniently(table, index).as_categories(cells)
    # As labels, 2 and 2.0 are one; but the versions 3.1 and 3.10 are two, as are the codes 1 and 01.
    spellings = {re.sub(r"[.,]0*$", "", cell) for cell in set(cells) if is_number(cell)}
    return by_value if len(spellings) <= len(by_value.labels) else columns.categories(table, index)


def _note_merged(table: Table, column: Column, notes: list[str]) -> None:
    """Spellings that were read as one label are always named, and in doubt the user is asked."""
    place = f"{table.file}, {quoted(column.name)}"
    for counts in () if table.options.case else filter(columns.case_has_meaning, column.merged):
        raise UserError(
            f"{place}: {counted(counts)} differ only in case. "
            "Set data.case=keep if they are different labels, or data.case=merge if they are one."
        )
    if merged := [f"{counted(counts)} as {quoted(counts.most_common(1)[0][0])}" for counts in column.merged]:
        notes.append(f"{place}: read {'; '.join(merged)}{' (see data.case)' * table.is_file}.")


def _feature_role(table: Table, index: int, keys: Choices, notes: list[str]) -> Role:
    column = _read(table, index, keys)
    reason = columns.reason_to_leave_out(table, index, column, _declared(table, index, keys))
    if reason in ("", "constant"):
        _note_merged(table, column, notes)
    if reason and not (reason == "constant" and keys.keep_constants):
        return Role(column, "ignored", reason)
    if columns.resembles_identifier(table, index, column):
        fix = f"set data.ignore={table.positions[index]}" if table.is_file else "drop it"
        notes.append(
            f"Warning: {quoted(column.name)} is used as a feature but looks like an identifier. "
            f"If it is one, {fix}."
        )
    return Role(column, "feature")


def feature_roles(table: Table, keys: Choices, given: dict[int, Role], notes: list[str]) -> list[Role]:
    """A role for each of the table's columns; those without a `given` one are features if they can be."""
    roles = [
        given.get(index) or _feature_role(table, index, keys, notes) for index in range(len(table.columns))
    ]
    left_out = ", ".join(f"{quoted(r.column.name)} ({r.reason})" for r in roles if r.role == "ignored")
    if not any(role.role == "feature" for role in roles):
        raise UserError(f"{table.file} has no usable feature. Left out: {left_out[:300]}.")
    if left_out:
        notes.append(f"Left out {left_out}.")
    return roles


def _target_index(table: Table, keys: Choices, ignored: set[int]) -> int:
    kept = [index for index in range(len(table.columns)) if index not in ignored]
    if len(kept) < 2:
        fix = "Ignore fewer columns." if ignored else "If that is wrong, set data.separator."
        raise UserError(f"{table.file} needs a target and a feature, and has under two columns to use. {fix}")
    if keys.target and "," in keys.target and fold(keys.target) not in map(fold, table.names):
        raise UserError(
            f"data.target: {quoted(keys.target)} is no column of {table.file}, and a run has one target. "
            "Name one, and put any other target in data.ignore."
        )
    target = kept[-1] if keys.target is None else table.find(keys.target, "data.target")
    if target in ignored:
        raise UserError(f"data.ignore names the target {quoted(table.names[target])}. Take it off the list.")
    return target


def _target_column(table: Table, index: int, keys: Choices) -> Column:
    column = _read(table, index, keys)
    gaps = MISSING - LABEL_OR_GAP if keys.na == "label" else MISSING | LABEL_OR_GAP
    if not gaps.intersection(map(fold, column.labels)):
        return column
    for cell in () if keys.na else (cell for cell in table.columns[index] if fold(cell) in LABEL_OR_GAP):
        fix = "Set data.na=label if it is a class, or data.na=gap to drop its rows."
        raise table.error(index, cell, f"may be a label or a missing value. {fix}")
    return columns.categories(table, index, gaps)


def read_target(table: Table, place: int, keys: Choices, notes: list[str]) -> tuple[Column, Column]:
    """As it was read, and as the task sees it."""
    as_read = _target_column(table, place, keys)
    _note_merged(table, as_read, notes)
    return as_read, _task_target(table, place, as_read, keys, notes)


def assign_roles(table: Table, keys: Choices, notes: list[str]) -> tuple[list[Role], Column]:
    """A role for each of the table's columns, and the target as the task sees it."""
    ignored = {table.find(name, "data.ignore") for name in keys.ignore or ()}
    # The target comes first, so that a wrong one is refused before every other cell is parsed.
    place = _target_index(table, keys, ignored)
    as_read, target = read_target(table, place, keys, notes)
    given = {index: Role(_leniently(table, index), "ignored", "named in data.ignore") for index in ignored}
    return feature_roles(table, keys, given | {place: Role(as_read, "target")}, notes), target


def _seems_classes(column: Column) -> bool:
    """A few whole numbers are classes, unless they thin out to single rows as a count does."""
    distinct, counts = np.unique(column.filled, return_counts=True)
    if column.kind == "category" or len(distinct) == 2:
        return True
    count = counts.min() == 1 and (len(distinct) > 4 or (np.diff(distinct) == 1).all())
    return len(distinct) <= GUESSED_CLASSES and bool((distinct == distinct.round()).all()) and not count


def _task_target(table: Table, index: int, column: Column, keys: Choices, notes: list[str]) -> Column:
    """The target as the task sees it: categories to classify, or numbers to regress on."""
    distinct, first = np.unique(column.values, return_index=True)
    count, name, cells = int((~np.isnan(distinct)).sum()), quoted(column.name), table.columns[index]
    another = "Choose another" + " with data.target" * table.is_file
    if count < 2:
        holds = f"one value only, {quoted(cells[first[0]])}" if count else "no values"
        raise UserError(f"{table.file}: the target {name} has {holds}. {another}.")
    task = keys.task or ("classification" if keys.seems_classes or _seems_classes(column) else "regression")
    how = "" if keys.task else ", guessed from its values (see data.task)"
    last = "" if keys.target else ", the last column (see data.target)"
    stated = f"The target is {name}{last}. The task is {task}"
    if task == "regression":
        notes.append(f"{stated}{how}.")
        return Column(column.name, "number", table.numbers(index))
    if count > MAX_CLASSES:
        raise UserError(
            f"{table.file}: the target {name} has {count:,} classes; the limit is {MAX_CLASSES}. "
            f"{another}, or set data.task=regression."
        )
    classes = column.as_categories(cells)
    counts = np.bincount(classes.filled.astype(int))
    if counts.min() < 2:
        other = "data.task=regression" if column.kind == "number" else "data.target"
        message = f"is the only row of its class. Mend or remove the row, or set {other}."
        raise table.error(index, cells[first[counts.argmin()]], message)
    notes.append(f"{stated} into {count} classes{how}.")
    return classes
