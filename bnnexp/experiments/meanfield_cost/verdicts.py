"""The three things that are judged, their tolerances, and the rule that judges a distance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.inference.scores import TOLERANCES
from bnnexp.report.methods import look_of
from bnnexp.runner.claims import Claim, Estimate, Rule

WORDS = {"supported": "agrees", "contradicted": "differs", "inconclusive": "undecided"}
MIN_TEST_ROWS = 10
YOURS = "yours"
POOLED = "chains that did not mix, weighed by where they start and not by mass, so not the exact posterior"
ONE_FEATURE = "one feature gives no shifted rows (the figure of bands shows the uncertainty beyond the data)"
TOO_NEAR = "the distance is too near the tolerance to tell"


@dataclass(frozen=True)
class Aspect:
    name: str  # summary.csv has <name>_distance, its interval, and <name>_floor
    title: str
    statistic: str
    tolerance: float


PREDICTION, SPREAD, SHIFTED = ASPECTS = (
    Aspect("prediction", "held-out predictions", "the mean total variation", TOLERANCES["prediction"]),
    Aspect(
        "spread",
        "epistemic uncertainty on held-out rows",
        "the relative error of the spread",
        TOLERANCES["spread"],
    ),
    Aspect(
        "shifted_spread",
        "epistemic uncertainty on shifted rows",
        "the relative error of the spread",
        TOLERANCES["spread"],
    ),
)


def _text(value: Any) -> str:
    """An empty cell reads back as NaN."""
    return value if isinstance(value, str) else ""


def judge(aspect: Aspect, fit: pd.Series, reference: pd.Series) -> Claim:
    """Whether a fit agrees with the reference, from their rows of summary.csv.

    The reference errs by about half the distance between its halves. So much is taken off before a
    fit is said to differ, and no fit agrees more closely than the halves do.
    """
    value, low, high = (fit[f"{aspect.name}_distance{end}"] for end in ("", "_low", "_high"))
    floor = fit[f"{aspect.name}_floor"]
    estimate = Estimate(float(value), float(np.maximum(low - floor / 2, 0)), float(np.maximum(high, floor)))
    estimate = estimate.with_reason(_text(reference["shifted_doubt" if aspect is SHIFTED else "doubt"]))
    estimate = estimate.with_reason(_text(fit["doubt"]))
    if fit["method"] == YOURS and np.isnan(value):
        lacking = "epistemic_sd" if np.isnan(fit["spread_distance"]) else "the shifted rows"
        estimate = estimate.with_reason(f"score.path lacks {lacking}")
    if fit["distinct_test_rows"] < MIN_TEST_ROWS:
        estimate = estimate.with_reason(f"there are under {MIN_TEST_ROWS} distinct test rows")
    label, pooled = look_of(fit["method"]).label, reference.get("reference") == "pooled"
    against = "a pooled NUTS reference (not the exact posterior)" if pooled else "NUTS"
    note = "About this table, network and prior. The interval is over rows, widened by the noise floor."
    rule = Rule(
        f"{fit['method']}_{aspect.name}_depth_{fit['depth']}",
        f"At depth {fit['depth']}, {label} agrees with {against} in its {aspect.title}.",
        aspect.statistic,
        below=aspect.tolerance,
        note=f"{note} A pooled reference is many {POOLED}." if pooled else note,
    )
    claim = rule.judge(estimate)
    if claim.verdict == "inconclusive" and not estimate.reason and np.isfinite(estimate.high):
        return replace(claim, reason=TOO_NEAR)
    return claim


def pooled_depths(summary: pd.DataFrame) -> set[int]:
    """A run from before references were pooled has no such column."""
    return set(summary.depth[summary.reference == "pooled"]) if "reference" in summary else set()


def subject_of(table: pd.DataFrame) -> str:
    """The method that the claims and the conclusion are about: the first, which is mean-field if that ran."""
    return table.method[table.method != "nuts"].iloc[0]


def judged(summary: pd.DataFrame) -> Iterator[tuple[Aspect, pd.Series, Claim]]:
    """Each aspect of each method."""
    references = summary[summary.method == "nuts"].set_index("depth")
    for aspect in ASPECTS:
        for _, fit in summary[summary.method != "nuts"].iterrows():
            yield aspect, fit, judge(aspect, fit, references.loc[fit["depth"]])


def verdict_table(summary: pd.DataFrame, budget: str) -> pd.DataFrame:
    smoke = budget == "smoke"
    return pd.DataFrame(
        {
            "depth": fit["depth"],
            "method": fit["method"],
            "aspect": aspect.name,
            "distance": claim.value,
            "floor": fit[f"{aspect.name}_floor"],
            "tolerance": aspect.tolerance,
            "ratio": fit.get(f"{aspect.name}_ratio", np.nan),
            "verdict": "undecided" if smoke else WORDS[claim.verdict],
            "reason": "the smoke budget only tests the code (use budget=quick)" if smoke else claim.reason,
        }
        for aspect, fit, claim in judged(summary)
    )
