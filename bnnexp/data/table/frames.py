"""A DataFrame or an array as a `Table`. From there on it is read as a file is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from bnnexp.data.table.cells import quoted, written
from bnnexp.data.table.options import check_size
from bnnexp.data.table.reader import Numbers, Table

NOMINAL_TYPES = "Categorical", "Enum", "dictionary"


def _series(column: Any) -> pd.Series:
    """Of polars or Arrow. Their categories are known by the type's name, so that neither is imported."""
    kind = str(column.type if hasattr(column, "to_pylist") else getattr(column, "dtype", ""))
    cells = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    return pd.Series(cells, dtype="category" if kind.startswith(NOMINAL_TYPES) else None)


def as_frame(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame) and x.size:
        return x
    if hasattr(x, "columns") and len(x) and len(x.columns):
        # Any other frame is taken column by column. Arrow's `columns` are the arrays, and not their names.
        return pd.DataFrame({name: _series(x[name]) for name in getattr(x, "column_names", x.columns)})
    if sparse.issparse(x):
        check_size("X", x.shape[0], x.shape[-1])
        x = x.toarray()
    # numpy would turn the numbers in a list into text, if there is text beside them.
    x = np.array(x, dtype=object) if isinstance(x, list) else x
    return pd.DataFrame(check_array(x, dtype=None, ensure_all_finite=False, input_name="X"))


def _cells(column: pd.Series) -> Sequence[str]:
    column = column.infer_objects()
    if column.dtype.kind in "iuf":
        return Numbers(column.to_numpy(np.float64, na_value=np.nan))
    values = column.astype(object).where(column.notna(), None).tolist()
    for value in {type(value): value for value in values}.values():
        if not pd.api.types.is_scalar(value) or isinstance(value, complex):
            place = f"X, {quoted(str(column.name))}"
            raise TypeError(
                f"{place}: a cell's argument must be a string or a real number, not {type(value)}"
            )
    return tuple(map(written, values))


def table_of(frame: pd.DataFrame, labelled: bool) -> Table:
    """`labelled` says whether its columns' labels are the user's, and not those given to an array."""
    width = frame.shape[1]
    positions = tuple(range(1, width + 1))
    kinds = enumerate(map(str, frame.dtypes), 1)
    nominal = frozenset(n for n, kind in kinds if kind.startswith(("category", *NOMINAL_TYPES)))
    header = tuple(map(str, frame.columns)) if labelled else None
    columns = tuple(_cells(column) for _, column in frame.items())
    # Numbers that come as text have the marks of a plain CSV.
    return Table(
        "X", header, columns, positions, width, range(len(frame)), separator="comma", nominal=nominal
    )
