"""From the user's tables to the rows that every fit shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset import holdout
from bnnexp.data.dataset.encoding import ColumnCode, Encoding, input_count
from bnnexp.data.dataset.roles import MAX_INPUTS, Choices, Role, assign_roles
from bnnexp.data.dataset.row_numbers import HeldRows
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
    train_lines: NDArray[np.int64]  # in their file
    test_lines: NDArray[np.int64]
    columns: Sequence[Column]  # of the rows
    encoding: Encoding
    roles: Sequence[Role]
    checksums: dict[str, str]
    notes: Sequence[str]

    @property
    def leaked(self) -> int:
        """The test rows that equal a training row."""
        both = holdout.duplicate_groups(np.vstack([self.train, self.test]))
        return int(np.isin(both[len(self.train) :], both[: len(self.train)]).sum())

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


def as_read(table: Table) -> str:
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


def check_magnitudes(columns: Sequence[Column], rows: NDArray[np.float64], standardize: bool) -> None:
    least, most = (1 / MAX_TO_STANDARDIZE, MAX_TO_STANDARDIZE) if standardize else (MIN_SPREAD, MAX_MAGNITUDE)
    fix = "Rescale the column." if standardize else "Rescale the column, or set data.standardize=true."
    for column, values in zip(columns, rows.T, strict=True):
        filled = values[~np.isnan(values)]
        if (largest := np.abs(filled).max(initial=0)) > most:
            raise UserError(f"{quoted(column.name)} holds {largest:g}, which is too large to fit. {fix}")
        if len(filled) and 0 < (spread := np.ptp(filled)) < least:
            raise UserError(f"{quoted(column.name)} varies by {spread:g}, which is too little to fit. {fix}")


def check_reach(codes: Sequence[ColumnCode], test: NDArray[np.float64]) -> None:
    """The scale is the training rows', so a test row can overflow where none of them does."""
    for code, values in zip(codes, test.T, strict=True):
        far = np.abs(values - code.scaling.centre) > MAX_MAGNITUDE * code.scaling.scale
        if far.any():
            raise UserError(
                f"{quoted(code.name)} holds {values[far][0]:g} in a row to predict, too far from the "
                "training rows' values to fit. Mend or remove the row."
            )


def load_whole(table: Table, keys: Choices) -> Dataset:
    """Checks and encodes a table, and holds no row out. Raises `UserError` for what the user must mend."""
    notes = [as_read(table)]
    if len(table.lines) < MIN_ROWS:
        raise UserError(f"{table.file} has too few rows: {len(table.lines)}. It needs {MIN_ROWS} or more.")
    roles, target = assign_roles(table, keys, notes)
    columns = [*(role.column for role in roles if role.role == "feature"), target]
    _check_inputs(table, columns[:-1])
    rows, lines = _labelled(table, [column.values for column in columns], MIN_ROWS, notes)
    check_magnitudes(columns, rows, keys.standardize)
    encoding = Encoding.fit(columns, rows, keys.standardize)
    return Dataset(
        rows, rows[:0], lines, lines[:0], columns, encoding, roles, {table.file: table.sha256}, notes
    )


def _tested(data: Dataset, keys: Choices, notes: Sequence[str]) -> Dataset:
    """Once its rows are divided: encoded by the training rows alone."""
    check_magnitudes(data.columns, data.train, keys.standardize)  # the row that gave the spread may have gone
    encoding = Encoding.fit(data.columns, data.train, keys.standardize)
    check_reach((*encoding.features, encoding.target), data.test)
    sizes = (
        f"{len(data.train):,} rows of {len(encoding.features):,} features, and testing on {len(data.test):,}"
    )
    return replace(data, encoding=encoding, notes=[*data.notes, *notes, f"Training on {sizes}."])


def _divided(whole: Dataset, held: NDArray[np.bool_]) -> Dataset:
    rows, lines = whole.train, whole.train_lines
    return replace(
        whole, train=rows[~held], test=rows[held], train_lines=lines[~held], test_lines=lines[held]
    )


def _leak(data: Dataset, advice: str = "") -> list[str]:
    warning = (
        f"Warning: {data.leaked:,} of {len(data.test):,} test rows equal a training row, so are not held out."
    )
    return [warning + advice] if data.leaked else []


def split_at_random(whole: Dataset, keys: Choices, seed: int) -> Dataset:
    notes: list[str] = []
    held = _held_out(whole.train, bool(whole.encoding.target.labels), seed, notes)
    return _tested(_divided(whole, held), keys, notes)


def split_by_numbers(whole: Dataset, keys: Choices, rows: HeldRows) -> Dataset:
    data = _divided(whole, np.isin(whole.train_lines, rows.lines))
    if len(data.train) < MIN_ROWS or not MIN_TEST_ROWS <= len(data.test) <= MAX_TEST_ROWS:
        raise UserError(
            f"{rows.file} holds out {len(data.test):,} rows and leaves {len(data.train):,}. It must hold out "
            f"{MIN_TEST_ROWS} to {MAX_TEST_ROWS:,}, and leave {MIN_ROWS} or more."
        )
    checksums = whole.checksums | {f"{rows.file} (test rows)": rows.sha256}
    return _tested(replace(data, checksums=checksums), keys, _leak(data))


def _with_test_file(whole: Dataset, keys: Choices, table: Table, other: Table) -> Dataset:
    notes = [as_read(other)]
    if len(other.lines) > MAX_TEST_ROWS:
        raise UserError(
            f"{other.file} is over the limit of {MAX_TEST_ROWS:,} test rows. Save a sample of it."
        )
    used = [index for part in ("feature", "target") for index, r in enumerate(whole.roles) if r.role == part]
    values = [
        holdout.read_like(other, index, column, 0 if column is whole.columns[-1] else 1 / 2, notes)
        for index, column in zip(holdout.matching_columns(table, other, used), whole.columns, strict=True)
    ]
    test, lines = _labelled(other, values, MIN_TEST_ROWS, notes)
    checksums = whole.checksums | {f"{other.file} (test)": other.sha256}
    data = replace(whole, test=test, test_lines=lines, checksums=checksums)
    return _tested(data, keys, [*notes, *_leak(data, " For splits of one table, use data.test_rows.")])


def load_dataset(table: Table, other: Table | None, keys: Choices, seed: int) -> Dataset:
    """`load_whole`, with the test rows in `other`, or else with a share held out."""
    whole = load_whole(table, keys)
    return split_at_random(whole, keys, seed) if other is None else _with_test_file(whole, keys, table, other)
