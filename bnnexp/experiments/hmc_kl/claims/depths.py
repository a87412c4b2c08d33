"""How a KL changes between depths, and which depths a verdict needs. Rows hold one setting a depth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, over_repeats
from bnnexp.report.words import layers, listed

SHALLOW, DEEP = 1, 6
# The paper's text does not say how deep its curve goes. These are the ends that a reader might take.
OPEN_DEPTHS = (DEEP, 8)


def ends(rows: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    """A column at the least and the greatest depth, by repeat."""
    by_depth = rows.pivot(index="repeat", columns="depth", values=column)
    return by_depth.iloc[:, 0], by_depth.iloc[:, -1]


def fall(rows: pd.DataFrame, column: str) -> pd.Series:
    shallow, deep = ends(rows, column)
    return shallow - deep


def symmetric_fall(rows: pd.DataFrame) -> Estimate:
    return over_repeats(fall(rows, "kl_symmetric"))


def ratio(rows: pd.DataFrame, column: str) -> Estimate:
    """The mean at the greatest depth over that at the least."""
    if rows.depth.nunique() < 2:
        return Estimate()
    shallow, deep = ends(rows, column)
    value = deep.mean() / shallow.mean() if shallow.mean() > 0 else math.nan
    # The delta method: these have the ratio of the means as their mean, and its standard error as theirs.
    return over_repeats(value + (deep - value * shallow) / shallow.mean())


def refutable_only_at(needed: Sequence[int], rows: pd.DataFrame, claim: Claim) -> Claim:
    """A KL that has not fallen yet may still do so, so a claim stands unrefuted without these depths."""
    lacking = sorted(set(needed) - set(rows.depth))
    if claim.verdict != "contradicted" or not lacking:
        return claim
    reason = f"it fails up to {layers(rows.depth.max())}, but there is no result at depth {listed(lacking)}"
    return replace(claim, verdict="inconclusive", reason=reason)


def judge_at_open_depths(
    rule: Rule, rows: pd.DataFrame, estimate: Callable[[pd.DataFrame], Estimate]
) -> Claim:
    """With the curve cut at each of `OPEN_DEPTHS` that it reaches, or whole if it has none of them."""
    cuts = {layers(depth): rows[rows.depth <= depth] for depth in OPEN_DEPTHS if depth in set(rows.depth)}
    claim = rule.judge_over_settings({name: estimate(cut) for name, cut in (cuts or {"": rows}).items()})
    return refutable_only_at(OPEN_DEPTHS, rows, claim)
