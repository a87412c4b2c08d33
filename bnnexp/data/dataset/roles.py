"""Which column is the target, which are features, and what the task is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bnnexp.data.dataset.spellings import check_case, note_merged
from bnnexp.data.table import columns
from bnnexp.data.table.cells import fold, quoted
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError

MAX_CLASSES = 50
MAX_INPUTS = 500
# A target of whole numbers with more values than this is guessed to be a quantity.
GUESSED_CLASSES = 10


@dataclass(frozen=True)
class Choices:
    """What the user may state about the columns, each by name or number. None leaves it to a guess."""

    target: str | None = None
    ignore: tuple[str, ...] | None = None
    categorical: tuple[str, ...] | None = None
    task: Literal["classification", "regression"] | None = None
    standardize: bool = True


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


def _as_labels(table: Table, index: int) -> Column:
    return _leniently(table, index).as_categories(table.columns[index])


def _feature_role(table: Table, index: int, column: Column, notes: list[str]) -> Role:
    reason = columns.reason_to_leave_out(table, index, column)
    if reason in ("", "constant"):
        check_case(table, index, column)
        note_merged(table, index, column, notes)
    if reason:
        return Role(column, "ignored", reason)
    if columns.resembles_identifier(index, column):
        notes.append(
            f"Warning: {quoted(column.name)} is used as a feature but looks like an identifier. "
            f"If it is one, set data.ignore={table.positions[index]}."
        )
    return Role(column, "feature")


def _target_index(table: Table, keys: Choices, ignored: set[int]) -> int:
    kept = [index for index in range(len(table.columns)) if index not in ignored]
    if len(kept) < 2:
        fix = "Ignore fewer columns." if ignored else "If that is wrong, set data.separator."
        raise UserError(f"{table.file} needs a target and a feature, and has under two columns to use. {fix}")
    if len(kept) - 1 > MAX_INPUTS:
        raise UserError(
            f"{table.file} has {len(kept) - 1:,} features; the limit is {MAX_INPUTS}. Save fewer."
        )
    if keys.target and "," in keys.target and fold(keys.target) not in map(fold, table.names):
        raise UserError(
            f"data.target: {quoted(keys.target)} is no column of {table.file}, and a run has one target. "
            "Name one, and put any other target in data.ignore."
        )
    target = kept[-1] if keys.target is None else table.find(keys.target, "data.target")
    if target in ignored:
        raise UserError(f"data.ignore names the target {quoted(table.names[target])}. Take it off the list.")
    return target


def assign_roles(table: Table, keys: Choices, notes: list[str]) -> tuple[list[Role], Column]:
    """A role for each of the table's columns, and the target as the task sees it."""
    ignored = {table.find(name, "data.ignore") for name in keys.ignore or ()}
    categorical = {table.find(name, "data.categorical") for name in keys.categorical or ()}
    categorical |= {index for index, position in enumerate(table.positions) if position in table.nominal}

    def read(index: int) -> Column:
        return _as_labels(table, index) if index in categorical else columns.read_column(table, index)

    # The target comes first, so that a wrong one is refused before every other cell is parsed.
    place = _target_index(table, keys, ignored)
    as_read = read(place)
    check_case(table, place, as_read)
    target = _task_target(table, place, as_read, keys, notes)
    note_merged(table, place, target, notes)
    roles = []
    for index in range(len(table.columns)):
        if index == place:
            roles.append(Role(as_read, "target"))
        elif index in ignored:
            roles.append(Role(_leniently(table, index), "ignored", "named in data.ignore"))
        else:
            roles.append(_feature_role(table, index, read(index), notes))
    features = [role.column for role in roles if role.role == "feature"]
    left_out = ", ".join(f"{quoted(r.column.name)} ({r.reason})" for r in roles if r.role == "ignored")
    if not features:
        raise UserError(f"{table.file} has no usable feature. Left out: {left_out[:300]}.")
    if left_out:
        notes.append(f"Left out {left_out}.")
    if labelled := [f"{quoted(column.name)} ({len(column.labels)})" for column in features if column.labels]:
        notes.append(f"Read as categories: {', '.join(labelled)}.")
    return roles, target


def _task_target(table: Table, index: int, column: Column, keys: Choices, notes: list[str]) -> Column:
    """The target as the task sees it: categories to classify, or numbers to regress on."""
    distinct = np.unique(column.filled)
    name = quoted(column.name)
    if len(distinct) < 2:
        holds = (
            f"one value only, {quoted(_only_value(table, index, column))}" if len(distinct) else "no values"
        )
        raise UserError(f"{table.file}: the target {name} has {holds}. Choose another with data.target.")
    few_whole = len(distinct) <= GUESSED_CLASSES and (distinct == distinct.round()).all()
    guess = "classification" if column.kind == "category" or len(distinct) == 2 or few_whole else "regression"
    task = keys.task or guess
    how = "" if keys.task else ", guessed from its values (see data.task)"
    last = "" if keys.target else ", the last column (see data.target)"
    stated = f"The target is {name}{last}. The task is {task}"
    if task == "regression":
        notes.append(f"{stated}{how}.")
        return Column(column.name, "number", table.numbers(index))
    if len(distinct) > MAX_CLASSES:
        raise UserError(
            f"{table.file}: the target {name} has {len(distinct):,} classes; the limit is {MAX_CLASSES}. "
            "Choose another with data.target, or set data.task=regression."
        )
    classes = column.as_categories(table.columns[index])
    counts = np.bincount(classes.filled.astype(int))
    if counts.min() < 2:
        row = int(np.flatnonzero(classes.values == counts.argmin())[0])
        other = "data.task=regression" if column.kind == "number" else "data.target"
        message = f"is the only row of its class. Mend or remove the row, or set {other}."
        raise table.error(index, table.columns[index][row], message)
    notes.append(f"{stated} into {len(distinct)} classes{how}.")
    return classes


def _only_value(table: Table, index: int, column: Column) -> str:
    return table.columns[index][int(np.flatnonzero(~np.isnan(column.values))[0])]
