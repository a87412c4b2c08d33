"""From the user's files to the arrays that every fit shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.cells import quoted
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table, parse_table, read_table
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost import holdout
from bnnexp.experiments.meanfield_cost.builtin import two_moons
from bnnexp.experiments.meanfield_cost.encoding import Encoding, Scaling, input_count
from bnnexp.experiments.meanfield_cost.roles import MAX_INPUTS, Role, assign_roles
from bnnexp.numerics.seeds import seed_from

if TYPE_CHECKING:
    from bnnexp.experiments.meanfield_cost.config import Data

MIN_ROWS = 20
MIN_TEST_ROWS = 3
MAX_TEST_ROWS = 20_000
MAX_INPUT_CELLS = 20_000_000
# The fits run in single precision, where larger inputs overflow.
MAX_MAGNITUDE = 1e9
GRID_POINTS = {1: 200, 2: 36}  # along each axis, by the number of features
SHOWN_ROWS = 400


@dataclass(frozen=True)
class Description:
    """What the tables say about the data. No fit depends on it."""

    roles: Sequence[Role]
    features: Sequence[Column]
    target: Column
    lines: NDArray[np.int64]  # of the test rows, in their file
    groups: NDArray[np.intp]  # equal test rows share a number
    grid: NDArray[np.float64]  # (points, features) in the file's units; empty beyond two features
    shown: NDArray[np.float64]  # some training rows to draw, the target last
    checksums: dict[str, str]
    notes: Sequence[str]


@dataclass(frozen=True)
class Dataset:
    """Inputs are (rows, inputs). A target is a class's place in the labels, or a scaled quantity."""

    x: NDArray[np.float32]
    y: NDArray[np.float64]
    test_x: NDArray[np.float32]
    test_y: NDArray[np.float64]
    shifted_x: NDArray[np.float32]  # the test rows with each column permuted on its own
    grid_x: NDArray[np.float32]
    classes: int  # 0 for a regression
    scaling: Scaling  # of the target
    description: Description | None = field(compare=False, default=None)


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


def _read(path: str | None, keys: "Data", notes: list[str]) -> Table:
    if path is None:
        notes.append("No data.path was given, so this is a built-in example.")
        table = parse_table("two_moons.csv", two_moons())
    else:
        table = read_table(path, keys.options("data"))
    header = "with a header" if table.header else "with no header"
    read = f"Read {len(table.lines):,} rows of {len(table.columns):,} columns from {table.file}, {header}."
    notes.append(" ".join([read, *table.notes]))
    return table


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
    # Squaring for a standard deviation overflows even double precision beyond 1e150.
    limit = 1e150 if standardize else MAX_MAGNITUDE
    for column, largest in zip(columns, np.nan_to_num(np.abs(rows)).max(0), strict=True):
        if largest > limit:
            fix = "Rescale the column" + ("." if standardize else ", or set data.standardize=true.")
            raise UserError(f"{quoted(column.name)} holds {largest:g}, which is too large to fit. {fix}")


def _grid(features: Sequence[Column], rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Points over the range of one or two features and a quarter of it beyond."""
    if len(features) > 2:
        return np.empty((0, len(features)))
    axes = []
    for feature, values in zip(features, rows.T, strict=True):
        margin = np.ptp(values) / 4 or 1.0
        span = np.linspace(values.min() - margin, values.max() + margin, GRID_POINTS[len(features)])
        axes.append(np.arange(len(feature.labels), dtype=float) if feature.labels else span)
    return np.array(list(product(*axes)))


def load_dataset(keys: "Data", seed: int) -> Dataset:
    """Reads, checks, splits and encodes; raises `UserError` for what the user must mend."""
    notes: list[str] = []
    table = _read(keys.path, keys, notes)
    if len(table.lines) < MIN_ROWS:
        raise UserError(f"{table.file} has too few rows: {len(table.lines)}. It needs {MIN_ROWS} or more.")
    roles, target = assign_roles(table, keys, notes)
    used = [index for part in ("feature", "target") for index, r in enumerate(roles) if r.role == part]
    features = [roles[index].column for index in used[:-1]]
    _check_inputs(table, features)
    columns, checksums = [*features, target], {table.file: table.sha256}
    train, lines = _labelled(table, [column.values for column in columns], MIN_ROWS, notes)
    if keys.test_path is None:
        held = _held_out(train, bool(target.labels), seed, notes)
        train, test, lines = train[~held], train[held], lines[held]
    else:
        other = _read(keys.test_path, keys, notes)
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
    _check_magnitudes(columns, np.vstack([train, test]), keys.standardize)
    notes.append(
        f"Training on {len(train):,} rows of {len(features):,} features, and testing on {len(test):,}."
    )

    encoding = Encoding.fit(features, train[:, :-1], keys.standardize)
    scaling = Scaling.fit(train[:, -1]) if keys.standardize and not target.labels else Scaling()
    rng = np.random.default_rng(seed_from(seed, "shift"))
    filled = np.column_stack([encoding.fill(train[:, :-1]), train[:, -1]])
    grid = _grid(features, filled[:, :-1])
    dataset = Dataset(
        x=encoding(train[:, :-1]),
        y=scaling(train[:, -1]),
        test_x=encoding(test[:, :-1]),
        test_y=scaling(test[:, -1]),
        shifted_x=encoding(rng.permuted(test[:, :-1], axis=0)),
        grid_x=encoding(grid),
        classes=len(target.labels),
        scaling=scaling,
    )
    shown = filled[np.sort(rng.permutation(len(filled))[:SHOWN_ROWS])]
    groups = holdout.duplicate_groups(test)
    return replace(
        dataset,
        description=Description(roles, features, target, lines, groups, grid, shown, checksums, notes),
    )
