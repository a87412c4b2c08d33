"""Arrays and DataFrames as columns. A DataFrame's types say what a column is, so nothing is guessed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from bnnexp.data.dataset.holdout import read_like
from bnnexp.data.table.cells import quoted
from bnnexp.data.table.columns import MAX_CATEGORIES, Column, categories
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.models.fitted import Origin
from bnnexp.models.rows import check_rows, names_by_position, places_by_name
from bnnexp.numerics.gaussian import Floats


def as_frame(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame) and x.size:
        return x.infer_objects()
    if hasattr(x, "columns") and hasattr(x, "to_dict") and len(x) and len(x.columns):  # such as polars's
        return pd.DataFrame({name: list(x[name]) for name in x.columns})
    return pd.DataFrame(check_array(x, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X"))


def is_named(frame: pd.DataFrame) -> bool:
    return all(isinstance(name, str) for name in frame.columns)


def names_of(frame: pd.DataFrame) -> list[str]:
    if not is_named(frame):
        return [f"column {position}" for position in range(1, frame.shape[1] + 1)]
    if frame.columns.has_duplicates:
        raise UserError(
            f"X has two columns {quoted(frame.columns[frame.columns.duplicated()][0])}. Rename one."
        )
    return list(frame.columns)


def _texts(name: str, values: pd.Series) -> Table:
    """One column as a table, so that its labels are read as a file's are."""
    cells = tuple("" if gap else str(value) for value, gap in zip(values, values.isna(), strict=True))
    lines = tuple(range(1, len(cells) + 1))
    return Table("X", "", Options(case="merge"), None, (name,), None, (cells,), (1,), lines, ())


def _holds_numbers(values: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(values.dropna())
    return kind in ("floating", "integer", "mixed-integer-float", "decimal", "empty")


def _numbers(name: str, values: pd.Series) -> Floats:
    if not _holds_numbers(values) and pd.api.types.infer_dtype(values.dropna()) != "boolean":
        raise UserError(f"X: {quoted(name)} held numbers in training, and has the type {values.dtype} here.")
    numbers = values.astype(object).where(values.notna(), np.nan) if values.dtype.kind == "O" else values
    found = numbers.to_numpy(np.float64, na_value=np.nan)
    if np.isinf(found).any():
        raise UserError(f"X: {quoted(name)} holds an infinity. Replace it, or remove the row.")
    return found


def _column(name: str, values: pd.Series) -> Column:
    if _holds_numbers(values):
        return Column(name, "number", _numbers(name, values))
    if values.dtype.kind in "mMc" or pd.api.types.infer_dtype(values.dropna()).startswith(("date", "time")):
        raise UserError(
            f"X: {quoted(name)} has the type {values.dtype}. Make it numbers or text, or drop it."
        )
    table = _texts(name, values)
    column = categories(replace(table, options=Options(case="keep")), 0)
    if len(column.labels) > MAX_CATEGORIES:
        raise UserError(
            f"X: {quoted(name)} has {len(column.labels):,} categories; the limit is {MAX_CATEGORIES}. "
            "If it holds numbers as text, convert it with pandas.to_numeric; otherwise drop it."
        )
    return replace(column, name=name)


def columns_of(frame: pd.DataFrame) -> list[Column]:
    return [_column(name, frame.iloc[:, index]) for index, name in enumerate(names_of(frame))]


def rows_of(origin: Origin, frame: pd.DataFrame, notes: list[str]) -> Floats:
    """(rows, features) for a fitted model: by name where both have names, and otherwise by position."""
    named = origin.named and is_named(frame)
    names = names_of(frame) if named else names_by_position(origin, "X", frame.shape[1])
    columns = []
    for feature, index in zip(origin.encoding.features, places_by_name(origin, "X", names), strict=True):
        values = frame.iloc[:, index]
        if feature.labels:
            columns.append(read_like(_texts(feature.name, values), 0, feature.as_column(), 1, notes))
        else:
            columns.append(_numbers(feature.name, values))
    rows = np.column_stack(columns)
    notes += [f"{sentence}." for _, sentence in check_rows(origin, rows)]
    return rows
