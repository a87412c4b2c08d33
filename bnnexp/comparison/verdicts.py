"""The rule that says whether a distance agrees. It is applied once, to the long table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnnexp.claims import Claim, Verdict
from bnnexp.inference.distances import TOLERANCES
from bnnexp.reasons import Code, Reason
from bnnexp.report.reasons import in_words

# How many floors a reference may be from the truth, by its kind. Independent draws err by half the distance
# between their halves. A pooled floor may be the whole effect of doubling the chains' length, and a reference
# that has not settled may have several doublings to go.
FLOORS = {"mixed": 0.5, "pooled": 1.0, "none": 3.0}
LEAST_JUDGED_ROWS = 10
STATISTICS = {"prediction": "the mean total variation", "spread": "the relative error of the spread"}


@dataclass(frozen=True)
class Aspect:
    """One of the things in which a user asks whether a method agrees."""

    name: str
    region: str
    measure: str
    title: str

    @property
    def tolerance(self) -> float:
        return TOLERANCES[self.measure]


PREDICTION, SPREAD, SHIFTED = ASPECTS = (
    Aspect("prediction", "data", "prediction", "held-out predictions"),
    Aspect("spread", "data", "spread", "epistemic uncertainty on held-out rows"),
    Aspect("shifted_spread", "away", "spread", "epistemic uncertainty on shifted rows"),
)


class Judgement(NamedTuple):
    verdict: str  # agrees, differs or undecided
    basis: str  # the kind of reference that it allows for
    reason_code: str = ""
    reason: str = ""


def reason_columns(reason: Reason | None) -> dict[str, str]:
    return {"reason_code": str(reason.code) if reason else "", "reason": in_words(reason)}


def _undecided(basis: str, code: Code, **facts: Any) -> Judgement:
    return Judgement("undecided", basis, **reason_columns(Reason(code, facts)))


def widened(row: pd.Series, measure: str, basis: str) -> tuple[float, float]:
    """A distance's interval, once the reference's own error is allowed for.

    That error is taken off before a fit is said to differ, and no fit agrees more closely than the floor.
    """
    low, high, floor = (row[f"{measure}_{part}"] for part in ("distance_low", "distance_high", "floor"))
    return float(np.maximum(low - FLOORS[basis] * floor, 0)), float(np.maximum(high, floor))


def _by_distance(row: pd.Series, measure: str, basis: str) -> Judgement:
    low, high = widened(row, measure, basis)
    if np.isnan(low) or np.isnan(high):
        return _undecided(basis, Code.NO_DISTANCE)
    if row.distinct_rows < LEAST_JUDGED_ROWS:
        return _undecided(basis, Code.FEW_ROWS, least=LEAST_JUDGED_ROWS)
    if high < TOLERANCES[measure]:
        return Judgement("agrees", basis)
    return Judgement("differs", basis) if low >= TOLERANCES[measure] else _undecided(basis, Code.TOO_NEAR)


def judge(row: pd.Series, reference: pd.Series, measure: str) -> Judgement:
    """Nothing agrees with a reference that has not settled, but a distance far above its floor differs."""
    if row.reason_code:
        return Judgement("undecided", reference.reference, row.reason_code, row.reason)
    # Only predictions from a file can have a distance of one kind, and none of the other.
    if np.isnan(row[f"{measure}_distance"]) and not np.isnan(row.prediction_distance):
        return _undecided(reference.reference, Code.NO_SPREAD)
    if not reference.reason_code:
        return _by_distance(row, measure, reference.reference)
    if reference.floor_counts and reference.reason_code != Code.ONE_FEATURE:
        rough = _by_distance(row, measure, "none")
        if rough.verdict == "differs":
            return rough
    return Judgement("undecided", reference.reference, reference.reason_code, reference.reason)


def judged(table: pd.DataFrame, keys: Sequence[str], smoke: bool) -> pd.DataFrame:
    """With the parts of a `Judgement` for each measure, as in `spread_verdict`. `keys` tell cells apart."""
    if not table.is_reference.any():
        return table
    found: dict[Any, dict[str, str]] = {}
    for _, rows in table.groupby([*keys, "region"], sort=False):
        reference = rows[rows.is_reference].iloc[0]
        for index, row in rows[~rows.is_reference].iterrows():
            for measure in TOLERANCES:
                own = _undecided(reference.reference, Code.SMOKE) if smoke else judge(row, reference, measure)
                parts = {f"{measure}_{part}": value for part, value in own._asdict().items()}
                found.setdefault(index, {}).update(parts)
    return table.join(pd.DataFrame.from_dict(found, orient="index"))


def unjudged(table: pd.DataFrame) -> pd.DataFrame:
    verdicts = [f"{measure}_{part}" for measure in TOLERANCES for part in Judgement._fields]
    return table.drop(columns=verdicts, errors="ignore")


def by_aspect(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The verdicts of a `judged` table, in a row for each of the `ASPECTS` of each method."""
    found = []
    for aspect in ASPECTS:
        measure = aspect.measure
        for _, row in table[~table.is_reference & (table.region == aspect.region)].iterrows():
            judgement = {part: row[f"{measure}_{part}"] for part in Judgement._fields}
            low, high = widened(row, measure, judgement["basis"])
            labels = {key: row[key] for key in (*keys, "method")} | {"aspect": aspect.name}
            distance = {"distance": row[f"{measure}_distance"], "low": low, "high": high}
            scale = {"floor": row[f"{measure}_floor"], "tolerance": aspect.tolerance}
            found.append(
                labels | distance | scale | {"ratio": row.get(f"{measure}_ratio", np.nan)} | judgement
            )
    return pd.DataFrame(found)


def as_claim(row: Any, statement: str, note: str, agrees: bool = True) -> Claim:
    """A row of `by_aspect` as the claim that its method agrees at its depth, or else that it differs."""
    measure = next(aspect.measure for aspect in ASPECTS if aspect.name == row.aspect)
    verdict: Verdict = "supported" if (row.verdict == "agrees") == agrees else "contradicted"
    verdict = "inconclusive" if row.verdict == "undecided" else verdict
    name, rule = f"{row.method}_{row.aspect}_depth_{row.depth}", f"is {'below' if agrees else 'above'}"
    rule = f"{STATISTICS[measure]} {rule} {row.tolerance:g}"
    return Claim(name, statement, row.distance, row.low, row.high, rule, verdict, row.reason, note, "ours")
