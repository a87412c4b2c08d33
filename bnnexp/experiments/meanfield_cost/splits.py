"""From a row for each split to one for them all."""

from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.meanfield_cost.conclusion import COUNTED
from bnnexp.inference.methods import REFERENCE

SCORES = ("test_nll", "rmse", "coverage", "accuracy", "calibration_error")
# How a column's splits are joined, where not by their mean.
JOINED = dict.fromkeys((*COUNTED, "failed_restarts"), "sum") | {
    **dict.fromkeys(("ess", "shifted_ess", "distinct_test_rows"), "min"),
    **dict.fromkeys(("rhat", "shifted_rhat", "depth", "width", "parameters", "chains"), "max"),
}
TRUST = {"none": 0, "pooled": 1}


def _error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _joined(rows: pd.DataFrame, reference: pd.DataFrame) -> dict[str, Any]:
    """Words are those of the least trusted split, since a verdict needs them all.

    Splits share rows, so an interval is no narrower than their own on average.
    """
    trust = rows.reference.map(lambda kind: TRUST.get(kind, 2)) + rows.converged.astype(bool)
    row = rows.loc[trust.idxmin()].drop("split").to_dict() | {"splits": len(rows)}
    for name in rows.select_dtypes("number").columns.drop("split"):
        row[name] = getattr(rows[name], JOINED.get(name, "mean"))(skipna=False)
    if row["method"] == REFERENCE:
        row["floor_counts"] = rows.floor_counts.all()
    for name in ("doubt", "shifted_doubt"):
        if len(doubted := rows[rows[name].fillna("") != ""]):
            row[name] = f"in {len(doubted)} of {len(rows)} splits {doubted[name].iloc[0]}"
    for name in (column.removesuffix("_low") for column in rows if column.endswith("_low")):
        error = row[f"{name}_se"] = _error(rows[name].to_numpy())
        row[f"{name}_low"] = np.minimum(row[f"{name}_low"], row[name] - 2 * error)
        row[f"{name}_high"] = np.maximum(row[f"{name}_high"], row[name] + 2 * error)
    for name in (score for score in SCORES if score in rows):
        paired = rows[name].to_numpy() - reference[name].to_numpy()
        row |= {f"{name}_difference": paired.mean(), f"{name}_difference_se": _error(paired)}
    return row


def over_splits(each: pd.DataFrame) -> pd.DataFrame:
    groups = dict(iter(each.groupby(["depth", "method"], sort=False)))
    with np.errstate(invalid="ignore"):  # the user's predictions may have an infinite loss
        return pd.DataFrame(_joined(rows, groups[depth, REFERENCE]) for (depth, _), rows in groups.items())
