"""Arrays of shape (rows, ...), such as images, as a dataset whose features are a row's values in C order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnexp.data.arrays import NAMES, ArrayFile, check_inputs
from bnnexp.data.dataset.loading import MIN_ROWS, Dataset, dataset_of, with_test_rows
from bnnexp.data.dataset.new_rows import FAR, check_reach, note_far_values, values_of
from bnnexp.data.dataset.roles import GUESSED_CLASSES, Choices, Role, read_target
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.data.table.cells import listed
from bnnexp.data.table.columns import Column
from bnnexp.data.table.frames import table_of
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError

SEVERAL = 5  # rows, which are unlikely all to be faint


def flat_rows(name: str, x: NDArray[Any]) -> NDArray[np.float64]:
    """(rows, ...) -> (rows, features)."""
    check_inputs(name, x.shape, x.dtype)
    rows = x.reshape(len(x), -1).astype(np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise UserError(
            f"{name}[{wrong[0]}] holds NaN or infinity. Mend or remove such rows ({len(wrong):,} in all)."
        )
    return rows


def feature_roles_of(name: str, x: NDArray[Any]) -> list[Role]:
    columns = zip(np.ndindex(x.shape[1:]), flat_rows(name, x).T, strict=True)
    return [Role(Column(f"x{list(place)}", "number", values), "feature") for place, values in columns]


def targets_as_table(file: ArrayFile, name: str = "y") -> Table:
    """So that they are read as a table's are. Its rows count from 1."""
    y = file.arrays[name].ravel()
    cells = np.strings.decode(y, "utf-8", "replace") if y.dtype.kind == "S" else y
    return replace(table_of(pd.DataFrame({name: cells}), True), file=file.name, lines=range(1, len(y) + 1))


def _numbers_classes(y: NDArray[Any]) -> bool:
    """Whether many whole numbers from 0 or 1 are each about as common, as the labels of images are."""
    if y.dtype.kind not in "iu":
        return False
    values, counts = np.unique(y, return_counts=True)
    in_order = values[0] in (0, 1) and int(values[-1]) - int(values[0]) + 1 == len(values)
    return in_order and len(values) > GUESSED_CLASSES and counts.min() >= max(2, counts.mean() / 4)


def load_arrays(file: ArrayFile, keys: Choices) -> Dataset:
    """As `load_whole` loads a table, from x and y."""
    file.needs("x", "y")
    x, table = file.arrays["x"], targets_as_table(file)
    notes = [f"Read {len(x):,} rows of shape {x.shape[1:]} from {file.name}."]
    if file.others:
        unknown = any(name not in NAMES for name in file.others)
        notes.append(
            f"{'Warning: ' * unknown}{file.name} also has {listed(file.others)}, which are not used."
        )
    keys = replace(keys, target="y", seems_classes=x.ndim > 2 and _numbers_classes(file.arrays["y"]))
    as_read, target = read_target(table, 0, keys, notes)
    roles = [*feature_roles_of(f"{file.name}: x", x), Role(as_read, "target")]
    data = dataset_of(table, roles, target, keys.standardize, notes, MIN_ROWS, x.shape[1:])
    if keys.standardize and x.ndim == 2:
        notes.append(
            "Each column of x is scaled by itself. For one scaling of all pixels, keep an image's axes."
        )
    return replace(data, named=False, checksums={file.name: file.sha256})


def rows_like(schema: TableSchema, name: str, x: NDArray[Any], notes: list[str]) -> NDArray[np.float64]:
    """(rows, features), of further rows for a model that was fitted to arrays."""
    if x.shape[1:] != (shape := schema.encoding.shape):
        raise UserError(
            f"{name} has shape {x.shape}, and the model takes (rows, {', '.join(map(str, shape))})."
        )
    rows, low, high = flat_rows(name, x), np.min(schema.ranges), np.max(schema.ranges)
    check_reach(schema.encoding.features, rows)
    beyond = max(low - rows.min(), rows.max() - high) > FAR * (high - low)
    faint = len(rows) >= SEVERAL and np.ptp(rows) < FAR * (high - low)
    if beyond or (faint and schema.encoding.shares_scaling):
        notes.append(
            f"Warning: {name} runs from {rows.min():g} to {rows.max():g}, and the training rows from about "
            f"{low:g} to {high:g}. Give both in the same units."
        )
    elif not schema.encoding.shares_scaling:
        notes += note_far_values(schema, rows, lambda row: f"row {row} of {name}")
    return rows


def with_test_arrays(whole: Dataset, keys: Choices, file: ArrayFile) -> Dataset:
    file.needs("x_test", "y_test")
    table, notes = targets_as_table(file, "y_test"), list(whole.notes)
    x = rows_like(whole.schema, f"{file.name}: x_test", file.arrays["x_test"], notes)
    rows = np.column_stack([x, values_of(table, 0, whole.encoding.target, notes)])
    return with_test_rows(replace(whole, notes=notes), keys, table, rows)
