"""What a method costs, and which of those that agree with the reference costs least."""

import numpy as np
import pandas as pd

from bnnexp.comparison.verdicts import ASPECTS, Aspect
from bnnexp.experiments.meanfield_cost.verdicts import ONE_FEATURE, having
from bnnexp.inference.methods import CONTROL

UNITS = {"gradients": "gradients", "cpu_seconds": "CPU seconds"}


def seconds_of(summary: pd.DataFrame, timing: pd.DataFrame) -> pd.Series:
    """For each row of the summary, as a mean over the splits. An older run has none."""
    if "fit_seconds" not in timing:
        return pd.Series(np.nan, summary.index)
    seconds = timing.groupby(["depth", "method"]).fit_seconds.mean()
    return pd.Series(
        [seconds.get(key, np.nan) for key in zip(summary.depth, summary.method, strict=True)], summary.index
    )


def currency(summary: pd.DataFrame) -> str:
    """The column of the costs. A method of the user's has no count of gradients."""
    return "cpu_seconds" if "cpu_seconds" in summary else "gradients"


def amount(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 10 else f"{cost:.2g}"


def costs_at(summary: pd.DataFrame, depth: int) -> pd.Series:
    """By method."""
    return summary[summary.depth == depth].set_index("method")[currency(summary)].dropna()


def open_aspects(summary: pd.DataFrame) -> tuple[Aspect, ...]:
    """Those that the table allows a verdict on."""
    return ASPECTS[:2] if summary.shifted_doubt.astype(str).str.endswith(ONE_FEATURE).any() else ASPECTS


def agreeing(verdicts: pd.DataFrame, summary: pd.DataFrame, depth: int, *aspects: Aspect) -> pd.Series:
    """The costs of the methods that agree with the reference, from the least."""
    costs = costs_at(summary, depth).drop(CONTROL, errors="ignore")
    return costs[
        [depth in having(verdicts, method, "agrees", *aspects) for method in costs.index]
    ].sort_values()
