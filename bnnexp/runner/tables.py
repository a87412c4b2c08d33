"""Tables as CSV files that read back with their types, and whose text no spreadsheet takes for a formula.

A file holds one part for each variant of the run, in order. Its schema, kept in the manifest, gives each
part's rows and the types of its own columns.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.errors import UserError
from bnnexp.runner.files import replacing

Tables = dict[str, pd.DataFrame]
Schema = list[dict[str, Any]]
# Rows for the table of that name: a frame, or one row.
TableRows = tuple[str, pd.DataFrame | dict[str, Any]]

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]*)?")


def collect(*sources: Iterable[TableRows]) -> Tables:
    """Each table from its pieces, in the order in which they come."""
    pieces = defaultdict(list)
    for name, piece in chain(*sources):
        pieces[name].append(pd.DataFrame([piece]) if isinstance(piece, dict) else piece)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in pieces.items()}


def select(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    return table[np.logical_and.reduce([table[column] == value for column, value in values.items()])]


def without(table: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows whose values of these keys none of the others has."""
    return table[~pd.MultiIndex.from_frame(table[keys]).isin(list(others[keys].itertuples(index=False)))]


def guard(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def _each_distinct(column: pd.Series, function: Any) -> pd.Series:
    return column.map({value: function(str(value)) for value in column.dropna().unique()})


def _typed(column: pd.Series) -> tuple[pd.Series, str]:
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object)
        kind = pd.api.types.infer_dtype(column.dropna())
        dtype = {
            "boolean": "boolean",
            "integer": "Int64",
            "floating": "float64",
            "mixed-integer-float": "float64",
        }
        column = column.astype(dtype.get(kind, object))
    if pd.api.types.is_numeric_dtype(column):
        return column, str(column.dtype)
    # An empty cell is missing only in a column that has missing cells; otherwise it is empty text.
    return _each_distinct(column, guard), "text or missing" if column.isna().any() else "text"


def save_run_table(
    path: Path, parts: Sequence[pd.DataFrame | None], labels: Sequence[dict[str, Any]]
) -> Schema:
    """Writes the parts one below another, each with its labels (budget, swept keys) as further columns."""
    frames = []
    schema: Schema = []
    # Where a table uses a label's name for something else, the label's column is config.<name>.
    taken = {
        name
        for part, own in zip(parts, labels, strict=True)
        for name, value in own.items()
        if part is not None and name in part and any(cell != value for cell in part[name].unique().tolist())
    }
    for part, own in zip(parts, labels, strict=True):
        if part is None:
            schema.append({"rows": 0, "columns": None})
            continue
        typed = {str(name): _typed(column) for name, column in part.reset_index(drop=True).items()}
        schema.append({"rows": len(part), "columns": {name: kind for name, (_, kind) in typed.items()}})
        frame = pd.DataFrame({name: column for name, (column, _) in typed.items()})
        for name, value in own.items():
            column = f"config.{name}" if name in taken else name
            if column not in frame:
                frame[column] = guard(str(value)) if isinstance(value, str | list) else value
        frames.append(frame)
    columns = list(dict.fromkeys(name for frame in frames for name in frame))
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        # With \n alone as the line end, the csv module would leave a cell holding \r unquoted.
        csv.writer(file, lineterminator="\r\n").writerow(map(guard, columns))
        for frame in frames:
            frame.reindex(columns=columns).to_csv(file, header=False, index=False, lineterminator="\r\n")
    return schema


def csv_text(frame: pd.DataFrame, line_end: str = "\r\n") -> str:
    """A table that is handed out, and never read back."""
    guarded = pd.DataFrame({n: _typed(column)[0] for n, (_, column) in enumerate(frame.items())})
    return guarded.to_csv(header=list(map(guard, frame)), index=False, lineterminator=line_end)


def _restored(cells: pd.Series, kind: str) -> pd.Series:
    if kind == "text":
        return _each_distinct(cells, unguard).astype(cells.dtype)
    present = cells.mask(cells == "")
    if kind == "text or missing":
        return _each_distinct(present, unguard).astype(cells.dtype)
    if kind.startswith("bool"):
        return present.map(lambda cell: {"true": True, "false": False}[cell.lower()], "ignore").astype(kind)
    return present.astype(kind)


def _check_labels(cells: pd.DataFrame, own_columns: Iterable[str], labels: dict[str, Any]) -> None:
    for name, value in labels.items():
        column = f"config.{name}" if f"config.{name}" in cells else name
        expected = "" if value is None else str(value)
        if column not in own_columns and (wrong := set(map(unguard, cells[column].unique())) - {expected}):
            raise ValueError(f"its {column} is {min(wrong)!r} where the manifest has {expected!r}")


def load_run_table(
    path: Path, schema: Schema, labels: Sequence[dict[str, Any]] = ()
) -> list[pd.DataFrame | None]:
    """The parts as they were given to `save_run_table`. Given their labels, it checks those columns too."""
    try:
        cells = pd.read_csv(path, dtype=str, na_filter=False, skip_blank_lines=False).rename(columns=unguard)
        if len(cells) != (rows := sum(part["rows"] for part in schema)):
            raise ValueError(f"it has {len(cells)} rows, not {rows}")
        parts, start = [], 0
        for index, part in enumerate(schema):
            own = cells.iloc[start : start + part["rows"]].reset_index(drop=True)
            start += part["rows"]
            if labels and part["columns"]:
                _check_labels(own, part["columns"], labels[index])
            columns = {name: _restored(own[name], kind) for name, kind in (part["columns"] or {}).items()}
            parts.append(None if part["columns"] is None else pd.DataFrame(columns))
        return parts
    except FileNotFoundError:
        raise UserError(f"{path} is missing; run the experiment again to make it") from None
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        cause = f"{error} is missing or out of place" if isinstance(error, KeyError) else str(error).strip()
        raise UserError(f"{path} is not as the run wrote it: {cause}. Restore it, or run it again.") from None
