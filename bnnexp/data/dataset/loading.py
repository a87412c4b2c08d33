"""From the user's tables to the rows that every fit shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset import holdout
from bnnexp.data.dataset.encoding import Encoding, input_count
from bnnexp.data.dataset.new_rows import MAX_MAGNITUDE, check_reach, note_gaps, read_for, rows_of
from bnnexp.data.dataset.roles import Choices, Role, assign_roles
from bnnexp.data.dataset.row_numbers import HeldRows
from bnnexp.data.dataset.schema import TableSchema, typed
from bnnexp.data.dataset.units import unit_features
from bnnexp.data.table.cells import listed, quoted, so_many
from bnnexp.data.table.columns import Column
from bnnexp.data.table.options import MAX_INPUTS, Marks, Options
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.numerics.model.link import is_exponential
from bnnexp.numerics.scaling import Scaling, rounded_range
from bnnexp.numerics.seeds import seed_from

MIN_ROWS = 20
MIN_TEST_ROWS = 3
MAX_TEST_ROWS = 20_000
MAX_INPUT_CELLS = 20_000_000
MIN_SPREAD = 1e-30
WILD = 20  # standard deviations of a column's bulk
LONE = 30  # times as far out as any other target
# Growth is looked for by least squares, in a table of up to so many inputs.
GROWTH_INPUTS = 100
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
    standardized: bool  # whether that may scale the columns
    roles: Sequence[Role]
    named: bool  # whether the table has a header
    marks: Marks
    checksums: dict[str, str]
    notes: Sequence[str]
    leaked: float = 0.0  # the share of the test rows, as they were given, that equal a training row

    @property
    def schema(self) -> TableSchema:
        filled = self.encoding.fill(self.train[:, :-1])
        ranges = tuple(map(rounded_range, filled.T))
        names = tuple(role.column.name for role in self.roles)
        return TableSchema(
            names, self.named, self.encoding, ranges, typed(self.encoding.target.labels), self.marks
        )

    @cached_property
    def unit_features(self) -> tuple[int, ...]:
        """Those that stay the same within a unit, if the training rows have units."""
        return () if self.encoding.shares_scaling else unit_features(self.train)

    @cached_property
    def grows_exponentially(self) -> bool:
        if self.encoding.width > GROWTH_INPUTS:
            return False
        return is_exponential(self.encoding.inputs(self.train[:, :-1]), self.train[:, -1])

    @property
    def units_in_words(self) -> str:
        count = holdout.duplicate_groups(self.train[:, list(self.unit_features)]).max() + 1
        names = listed([self.columns[index].name for index in self.unit_features])
        return f"The rows seem to repeat for {count:,} units, which differ in {names}."

    def encoded(self, rows: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """The network's x (rows, inputs) and y (rows,)."""
        return self.encoding.inputs(rows[:, :-1]), self.encoding.target.scaling(rows[:, -1])


def _labelled(table: Table, target: NDArray[np.float64], least: int, notes: list[str]) -> NDArray[np.bool_]:
    """Which rows have a target."""
    kept = ~np.isnan(target)
    if kept.sum() < least:
        raise UserError(
            f"{table.file} has too few rows with a target: {kept.sum()}. It needs {least} or more."
        )
    if not kept.all():
        notes.append(f"{table.file}: dropped {(~kept).sum():,} of its rows for want of a target.")
    return kept


def as_read(table: Table) -> str:
    header = "with a header" if table.header else "with no header"
    size = f"{so_many(len(table.lines), 'row')} of {so_many(len(table.columns), 'column')}"
    return " ".join([f"Read {size} from {table.file}, {header}.", *table.notes])


def _held_out(whole: Dataset, seed: int, notes: list[str]) -> NDArray[np.bool_]:
    rows, classify = whole.train, bool(whole.encoding.target.labels)
    rng = np.random.default_rng(seed_from(seed, "split"))
    if whole.unit_features:
        units = holdout.duplicate_groups(rows[:, list(whole.unit_features)])
        held = holdout.split_units(rows[:, -1], units, classify, rng)
        if held.sum() >= MIN_TEST_ROWS:
            notes.append(f"{whole.units_in_words} Each stays on one side of the split.")
            return held
    groups = holdout.duplicate_groups(rows)
    distinct = groups.max() + 1
    if distinct < MIN_ROWS:
        notes.append(f"Only {distinct} rows are distinct, so equal rows fall on both sides of the split.")
        groups = np.arange(len(rows))
    elif distinct < len(rows):
        notes.append(f"{len(rows) - distinct:,} rows repeat another, and stay on its side of the split.")
    held = holdout.split(rows[:, -1], groups, classify, rng)
    if held.sum() < MIN_TEST_ROWS:
        raise UserError(
            "There are too few rows in each class to hold some out. Add rows, or set data.test_path."
        )
    return held


def _check_inputs(table: Table, features: Sequence[Column]) -> None:
    inputs, key = sum(map(input_count, features)), " with data.ignore" * table.is_file
    if inputs > MAX_INPUTS or inputs * len(table.lines) > MAX_INPUT_CELLS:
        raise UserError(
            f"{table.file} makes {inputs:,} inputs, counting each category; the limit is {MAX_INPUTS:,} "
            f"inputs and {MAX_INPUT_CELLS:,} rows times inputs. Leave columns out{key}."
        )


def check_magnitudes(columns: Sequence[Column], rows: NDArray[np.float64], standardize: bool) -> None:
    least, most = (1 / MAX_TO_STANDARDIZE, MAX_TO_STANDARDIZE) if standardize else (MIN_SPREAD, MAX_MAGNITUDE)
    fix = "Rescale the column." if standardize else "Rescale the column, or let it be standardised."
    for column, values in zip(columns, rows.T, strict=True):
        filled = values[~np.isnan(values)]
        if (largest := np.abs(filled).max(initial=0)) > most:
            raise UserError(f"{quoted(column.name)} holds {largest:g}, which is too large to fit. {fix}")
        if len(filled) and 0 < (spread := np.ptp(filled)) < least:
            raise UserError(f"{quoted(column.name)} varies by {spread:g}, which is too little to fit. {fix}")


def _wild_cells(table: Table, columns: Sequence[Column]) -> Iterator[str]:
    """A value far from the bulk, with nothing on the way to it, is likely a slip or a code for a gap."""
    for column in (column for column in columns if not column.labels):
        bulk = Scaling.fit_robust(column.filled)
        sizes = np.abs(column.values - bulk.centre) / bulk.scale
        steps = np.unique(sizes[~np.isnan(sizes)])[-4:]
        if len(steps) == 4 and ((steps[1:] > WILD) & (steps[1:] > WILD / 2 * steps[:-1])).any():
            row = int(np.nanargmax(sizes))
            yield (
                f"Warning: {table.file}, {table.place(row)}: {quoted(column.name)} is "
                f"{column.values[row]:g}, far from all its other values. "
                "If that is a slip, or a code for a gap, mend it."
            )


def without_a_lone_target(data: Dataset) -> Dataset:
    """One row is too few to learn a rare event from, and one so wild would decide every mean."""
    y = data.train[:, -1]
    sizes = np.abs(y - np.median(y))
    second, first = np.sort(sizes)[-2:]
    if len(y) < MIN_ROWS or not first > LONE * second > 0:
        return data
    kept, name = sizes < first, quoted(data.encoding.target.name)
    note = (
        f"Warning: left out the one row in which {name} is {y[~kept][0]:g}, over {LONE} times as far out as "
        "any other."
    )
    return replace(
        data, train=data.train[kept], train_lines=data.train_lines[kept], notes=[*data.notes, note]
    )


def dataset_of(
    table: Table,
    roles: Sequence[Role],
    target: Column,
    standardize: bool,
    notes: list[str],
    least: int = 0,
    shape: tuple[int, ...] = (),
) -> Dataset:
    """All rows that have a target, as training rows: the one way from a file, a DataFrame or an array."""
    columns = [*(role.column.with_blank() for role in roles if role.role == "feature"), target]
    if not shape:
        _check_inputs(table, columns[:-1])
    kept = _labelled(table, target.values, least, notes)
    rows, lines = np.column_stack([column.values for column in columns])[kept], np.array(table.lines)[kept]
    check_magnitudes(columns, rows, standardize)
    encoding = Encoding.fit(columns, rows, standardize, shape)
    notes += _wild_cells(table, [target] if encoding.shares_scaling else columns)
    source = table.named, table.marks, {table.file: table.sha256}
    return Dataset(rows, rows[:0], lines, lines[:0], columns, encoding, standardize, roles, *source, notes)


def load_whole(table: Table, keys: Choices) -> Dataset:
    """Checks and encodes a file, and holds no row out. Raises `UserError` for what the user must mend."""
    notes = [as_read(table)]
    if len(table.lines) < MIN_ROWS:
        raise UserError(f"{table.file} has too few rows: {len(table.lines)}. It needs {MIN_ROWS} or more.")
    roles, target = assign_roles(table, keys, notes)
    data = dataset_of(table, roles, target, keys.standardize, notes, MIN_ROWS)
    features = data.encoding.features
    if labelled := [f"{quoted(code.name)} ({len(code.labels)})" for code in features if code.labels]:
        notes.append(f"Read as categories: {', '.join(labelled)}.")
    notes += note_gaps(table.file, features, data.train)
    return data


def _tested(data: Dataset, keys: Choices) -> Dataset:
    """Once its rows are divided: encoded by the training rows alone."""
    # The row that gave a column its spread may have been held out.
    check_magnitudes(data.columns, data.train, keys.standardize)
    encoding = Encoding.fit(data.columns, data.train, keys.standardize, data.encoding.shape)
    check_reach((*encoding.features, encoding.target), data.test)
    sizes = f"{len(data.train):,} rows of {so_many(len(encoding.features), 'feature')}"
    note = f"Training on {sizes}, and testing on {len(data.test):,}."
    return replace(data, encoding=encoding, notes=[*data.notes, note])


def _divided(whole: Dataset, held: NDArray[np.bool_]) -> Dataset:
    rows, lines = whole.train, whole.train_lines
    return replace(
        whole, train=rows[~held], test=rows[held], train_lines=lines[~held], test_lines=lines[held]
    )


def _without_repeats(data: Dataset, keys: Choices, advice: str = "") -> Dataset:
    """A test row that equals a training row is not held out, and would flatter the scores."""
    groups = holdout.duplicate_groups(np.vstack([data.train, data.test]))
    fresh = ~np.isin(groups[len(data.train) :], groups[: len(data.train)])
    if fresh.all():
        return data
    found = f"{(~fresh).sum():,} of {len(fresh):,} test rows equal a training row"
    data = replace(data, leaked=1 - fresh.mean())
    if keys.duplicates == "keep":
        return replace(data, notes=[*data.notes, f"Warning: {found}, and are scored though not held out."])
    fix = f"Set data.duplicates=keep to score a published split whole.{advice}"
    if fresh.sum() < MIN_TEST_ROWS:
        raise UserError(f"{found}, which leaves too few. {fix}")
    notes = [*data.notes, f"{found}, and are left out. {fix}"]
    return replace(data, test=data.test[fresh], test_lines=data.test_lines[fresh], notes=notes)


def split_at_random(whole: Dataset, keys: Choices, seed: int) -> Dataset:
    notes = list(whole.notes)
    held = _held_out(whole, seed, notes)
    return _tested(replace(_divided(whole, held), notes=notes), keys)


def split_by_numbers(whole: Dataset, keys: Choices, rows: HeldRows) -> Dataset:
    data = _divided(whole, np.isin(whole.train_lines, rows.lines))
    if len(data.train) < MIN_ROWS or not MIN_TEST_ROWS <= len(data.test) <= MAX_TEST_ROWS:
        raise UserError(
            f"{rows.file} holds out {len(data.test):,} rows and leaves {len(data.train):,}. It must hold out "
            f"{MIN_TEST_ROWS} to {MAX_TEST_ROWS:,}, and leave {MIN_ROWS} or more."
        )
    checksums = whole.checksums | {f"{rows.file} (test rows)": rows.sha256}
    return _tested(_without_repeats(replace(data, checksums=checksums), keys), keys)


def with_test_rows(whole: Dataset, keys: Choices, table: Table, rows: NDArray[np.float64]) -> Dataset:
    """`rows` were read from the table, and have the target last."""
    if len(rows) > MAX_TEST_ROWS:
        raise UserError(
            f"{table.file} is over the limit of {MAX_TEST_ROWS:,} test rows. Save a sample of it."
        )
    notes = list(whole.notes)
    kept = _labelled(table, rows[:, -1], MIN_TEST_ROWS, notes)
    data = replace(whole, test=rows[kept], test_lines=np.array(table.lines)[kept], notes=notes)
    return _tested(_without_repeats(data, keys, " For splits of one table, use data.test_rows."), keys)


def with_test_file(whole: Dataset, keys: Choices, path: str | Path, options: Options) -> Dataset:
    schema = whole.schema
    table = read_for(schema, path, options, target=True)
    notes, checksums = (
        [*whole.notes, as_read(table)],
        whole.checksums | {f"{table.file} (test)": table.sha256},
    )
    rows = rows_of(schema, table, notes, target=True)
    return with_test_rows(replace(whole, checksums=checksums, notes=notes), keys, table, rows)
