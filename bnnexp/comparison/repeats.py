"""From a row of the long table for each repeat to one for them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison.verdicts import judged, unjudged

COUNTED = ("transitions", "depth_limit_hits", "divergences", "stuck_chains", "failed_restarts")
SCORES = ("test_nll", "rmse", "coverage", "accuracy", "calibration_error", "auroc")
# How a column's repeats are joined, where not by their mean.
JOINED = dict.fromkeys(COUNTED, "sum") | {
    **dict.fromkeys(("ess", "distinct_rows"), "min"),
    **dict.fromkeys(("rhat", "parameters", "width", "chains"), "max"),
}
TRUST = {"none": 0, "pooled": 1, "mixed": 2}
TINY = 1e-12


def logarithm(distances: Any) -> Any:
    """Of a column or a table, in which a distance may be 0."""
    return np.log(distances.astype(float).clip(lower=TINY))


def _error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _joined(rows: pd.DataFrame, reference: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """Words are those of the least trusted repeat, since a verdict needs them all.

    Splits of one table share rows, so an interval is no narrower than their own on average.
    """
    trust = len(TRUST) * rows.converged + (rows.reference.map(TRUST) if len(reference) else 0)
    row = rows.loc[trust.idxmin()].drop("repeat").to_dict() | {"repeats": len(rows)}
    if len(reference):
        row["reference"] = min(rows.reference, key=TRUST.__getitem__)
    for name in rows.select_dtypes("number").columns.difference(["repeat", *keys]):
        row[name] = getattr(rows[name], JOINED.get(name, "mean"))(skipna=False)
    if row["is_reference"]:
        row["floor_counts"] = rows.floor_counts.all()
    if len(untrusted := rows[rows.reason_code != ""]):
        where = "" if len(untrusted) == len(rows) else f"in {len(untrusted)} of {len(rows)} splits, "
        row |= {"reason_code": untrusted.reason_code.iloc[0], "reason": where + untrusted.reason.iloc[0]}
    for name in (column.removesuffix("_low") for column in rows if column.endswith("_low")):
        error = row[f"{name}_se"] = _error(rows[name].to_numpy())
        row[f"{name}_low"] = np.minimum(row[f"{name}_low"], row[name] - 2 * error)
        row[f"{name}_high"] = np.maximum(row[f"{name}_high"], row[name] + 2 * error)
    for name in (score for score in SCORES if score in rows and len(reference)):
        paired = rows[name].to_numpy() - reference[name].to_numpy()
        row |= {f"{name}_difference": paired.mean(), f"{name}_difference_se": _error(paired)}
    return row


def over_all_repeats(table: pd.DataFrame, keys: Sequence[str], smoke: bool) -> pd.DataFrame:
    """With standard errors, paired differences from the reference, and a verdict on all repeats together.

    `keys` tell cells apart, and every method has every repeat.
    """
    joined = []
    for _, rows in unjudged(table).groupby([*keys, "region"], sort=False):
        with np.errstate(invalid="ignore"):  # the user's predictions may have an infinite loss
            joined += [
                _joined(own, rows[rows.is_reference], keys) for _, own in rows.groupby("method", sort=False)
            ]
    return judged(pd.DataFrame(joined), keys, smoke)
