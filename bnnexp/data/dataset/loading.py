"""From the user's tables to the rows that every fit shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset import holdout
from bnnexp.data.dataset.encoding import Encoding, input_count
from bnnexp.data.dataset.roles import MAX_INPUTS, Choices, Role, assign_roles
from bnnexp.data.table.cells import quoted
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.numerics.seeds import seed_from

MIN_ROWS = 20
MIN_TEST_ROWS = 3
MAX_TEST_ROWS = 20_000
MAX_INPUT_CELLS = 20_000_000
# The fits run in single precision, where larger inputs overflow.
MAX_MAGNITUDE = 1e9
MIN_SPREAD = 1e-30
# Beyond this and its inverse, squaring for a standard deviation leaves even double precision.
MAX_TO_STANDARDIZE = 1e150


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are (rows, features + 1), the target last: a number in the file's units, or a label's place."""

    train: NDArray[np.float64]
    test: NDArray[np.float64]
    test_lines: NDArray[np.int64]  # in their file
    encoding: Encoding
    roles: Sequence[Role]
    checksums: dict[str, str]
    notes: Sequence[str]

    def encoded(self, rows: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """The network's x (rows, inputs) and y (rows,)."""
        return self.encoding.inputs(rows[:, :-1]), self.encoding.target.scaling(rows[:, -1])


def _labelled(
    table: Table, values: Sequence[NDArray[np.float64]], least: int, notes: list[str]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The rows that have a target (the last column), and their lines."""
    rows, lines = np.column_stack(values), np.array(table.lines)
    kept = ~np.isnan(rows[:, -1])
    if kept.sum() < least:
        raise UserError(
            f"{table.file} has too few rows with a target: {kept.sum()}. It needs {least} or more."
        )
    if not kept.all():
        notes.append(f"{table.file}: dropped {(~kept).sum():,} of its rows for want of a target.")
    if missing := np.isnan(rows[kept]).sum():
        notes.append(
            f"{table.file}: filled {missing:,} missing cells with the training median or commonest label."
        )
    return rows[kept], lines[kept]


def _as_read(table: Table) -> str:
    header = "with a header" if table.header else "with no header"
    read = f"Read {len(table.lines):,} rows of {len(table.columns):,} columns from {table.file}, {header}."
    return " ".join([read, *table.notes])


def _held_out(rows: NDArray[np.float64], classify: bool, seed: int, notes: list[str]) -> NDArray[np.bool_]:
    groups = holdout.duplicate_groups(rows)
    distinct = groups.max() + 1
    if distinct < MIN_ROWS:
        notes.append(f"Only {distinct} rows are distinct, so equal rows fall on both sides of the split.")
        groups = np.arange(len(rows))
    elif distinct < len(rows):
        notes.append(f"{len(rows) - distinct:,} rows repeat another, and stay on its side of the split.")
    held = holdout.split(rows[:, -1], groups, classify, np.random.default_rng(seed_from(seed, "split")))
    if held.sum() < MIN_TEST_ROWS:
        raise UserError(
            "There are too few rows in each class to hold some out. Add rows, or set data.test_path."
        )
    return held


def _check_inputs(table: Table, features: Sequence[Column]) -> None:
    inputs = sum(map(input_count, features))
    if inputs > MAX_INPUTS or inputs * len(table.lines) > MAX_INPUT_CELLS:
        raise UserError(
            f"{table.file} makes {inputs:,} inputs, counting each category; the limit is {MAX_INPUTS} inputs "
            f"and {MAX_INPUT_CELLS:,} rows times inputs. Leave columns out with data.ignore."
        )


def _check_magnitudes(columns: Sequence[Column], rows: NDArray[np.float64], standardize: bool) -> None:
    least, most = (1 / MAX_TO_STANDARDIZE, MAX_TO_STANDARDIZE) if standardize else (MIN_SPREAD, MAX_MAGNITUDE)
    fix = "Rescale the column." if standardize else "Rescale the column, or set data.standardize=true."
    for column, values in zip(columns, rows.T, strict=True):
        filled = values[~np.isnan(values)]
        if (largest := np.abs(filled).max(initial=0)) > most:
            raise UserError(f"{quoted(column.name)} holds {largest:g}, which is too large to fit. {fix}")
        if len(filled) and 0 < (spread := np.ptp(filled)) < least:
            raise UserError(f"{quoted(column.name)} varies by {spread:g}, which is too little to fit. {fix}")


def _check_test_rows(encoding: Encoding, test: NDArray[np.float64]) -> None:
    """The scale is the training rows', so a test row can overflow where none of them does."""
    for code, values in zip((*encoding.features, encoding.target), test.T, strict=True):
        far = np.abs(values - code.scaling.centre) > MAX_MAGNITUDE * code.scaling.scale
        if far.any():
            raise UserError(
                f"{quoted(code.name)} holds {values[far][0]:g} in a test row, too far from the training "
                "rows' values to fit. Mend or remove the row."
            )


def load_dataset(table: Table, other: Table | None, keys: Choices, seed: int) -> Dataset:
    """Checks, splits and encodes a table; `other` holds the test rows, or else a share is held out.

    Raises `UserError` for what the user must mend.
    """
    notes = [_as_read(table)]
    if len(table.lines) < MIN_ROWS:
        raise UserError(f"{table.file} has too few rows: {len(table.lines)}. It needs {MIN_ROWS} or more.")
    roles, target = assign_roles(table, keys, notes)
    used = [index for part in ("feature", "target") for index, r in enumerate(roles) if r.role == part]
    features = [roles[index].column for index in used[:-1]]
    _check_inputs(table, features)
    columns, checksums = [*features, target], {table.file: table.sha256}
    train, lines = _labelled(table, [column.values for column in columns], MIN_ROWS, notes)
    _check_magnitudes(columns, train, keys.standardize)
    if other is None:
        held = _held_out(train, bool(target.labels), seed, notes)
        train, test, lines = train[~held], train[held], lines[held]
        _check_magnitudes(columns, train, keys.standardize)  # the row that gave the spread may have gone
    else:
        notes.append(_as_read(other))
        if len(other.lines) > MAX_TEST_ROWS:
            raise UserError(
                f"{other.file} is over the limit of {MAX_TEST_ROWS:,} test rows. Save a sample of it."
            )
        values = [
            holdout.read_like(other, index, column, target=column is target, notes=notes)
            for index, column in zip(holdout.matching_columns(table, other, used), columns, strict=True)
        ]
        test, lines = _labelled(other, values, MIN_TEST_ROWS, notes)
        checksums[f"{other.file} (test)"] = other.sha256
        both = holdout.duplicate_groups(np.vstack([train, test]))
        if seen := np.isin(both[len(train) :], both[: len(train)]).sum():
            notes.append(
                f"Warning: {seen:,} of {len(test):,} test rows equal a training row, so are not held out."
            )
    encoding = Encoding.fit(columns, train, keys.standardize)
    _check_test_rows(encoding, test)
    notes.append(
        f"Training on {len(train):,} rows of {len(features):,} features, and testing on {len(test):,}."
    )
    return Dataset(train, test, lines, encoding, roles, checksums, notes)
