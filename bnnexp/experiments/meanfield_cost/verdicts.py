"""The verdict on each method at each depth, from summary.csv."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnexp.claims import Claim
from bnnexp.comparison.verdicts import ASPECTS, SHIFTED, WORDS, Aspect, agreement
from bnnexp.experiments.meanfield_cost.config import YOURS
from bnnexp.inference.methods import CONTROL, REFERENCE, approximations
from bnnexp.report.methods import style_of

LEAST_JUDGED_ROWS = 10
POOLED = "chains that did not mix, weighed by where they start and not by mass, so not the exact posterior"
ROUGH = "The reference has not settled, but the distance exceeds the tolerance by over three times its floor."
ONE_FEATURE = "one feature gives no shifted rows (the figure of bands shows the uncertainty beyond the data)"


def judge(aspect: Aspect, fit: pd.Series, reference: pd.Series) -> Claim:
    against_reference, doubts = reference["shifted_doubt" if aspect is SHIFTED else "doubt"], [fit["doubt"]]
    if fit["method"] == YOURS and np.isnan(fit[f"{aspect.name}_distance"]):
        doubts.append(
            f"score.path lacks {'epistemic_sd' if np.isnan(fit['spread_distance']) else 'the shifted rows'}"
        )
    if fit["distinct_test_rows"] < LEAST_JUDGED_ROWS:
        doubts.append(f"there are under {LEAST_JUDGED_ROWS} distinct test rows")
    kind, label = reference["reference"], style_of(fit["method"]).label
    claim, pooled = agreement(aspect, fit, against_reference, *doubts, reference=kind), kind == "pooled"
    against = "a pooled NUTS reference (not the exact posterior)" if pooled else "NUTS"
    note = f"About this table, network and prior. {claim.note}"
    if claim.verdict == "inconclusive" and reference["floor_counts"] and against_reference != ONE_FEATURE:
        rough = agreement(aspect, fit, *doubts, reference="none")
        if rough.verdict == "contradicted":
            claim, against, note = rough, "NUTS (whose chains have not settled)", f"{note} {ROUGH}"
    return replace(
        claim,
        id=f"{fit['method']}_{aspect.name}_depth_{fit['depth']}",
        statement=f"At depth {fit['depth']}, {label} agrees with {against} in its {aspect.title}.",
        note=f"{note} A pooled reference is many {POOLED}." if pooled else note,
    )


def pooled_depths(summary: pd.DataFrame) -> set[int]:
    return set(summary.depth[summary.reference == "pooled"])


def trusted_references(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows of NUTS where it has mixed or is pooled."""
    trusted = summary.converged.astype(bool) | summary.depth.isin(pooled_depths(summary))
    return summary[(summary.method == REFERENCE) & trusted]


def subject_of(table: pd.DataFrame) -> str:
    """The method that the claims and the conclusion are about: the first, which is mean-field if that ran."""
    return table.method[table.method != REFERENCE].iloc[0]


def own_methods_of(table: pd.DataFrame) -> list[str]:
    """Those of the user's code."""
    return [
        name for name in table.method.unique() if name not in (*approximations(), REFERENCE, CONTROL, YOURS)
    ]


def having(verdicts: pd.DataFrame, method: str, verdict: str, *aspects: Aspect) -> set[int]:
    """The depths at which a method has the verdict on each of the aspects."""
    rows = verdicts[(verdicts.method == method) & (verdicts.verdict == verdict)]
    return set.intersection(*(set(rows.depth[rows.aspect == aspect.name]) for aspect in aspects))


def judged(summary: pd.DataFrame) -> Iterator[tuple[Aspect, pd.Series, Claim]]:
    """Each aspect of each method."""
    references = summary[summary.method == REFERENCE].set_index("depth")
    for aspect in ASPECTS:
        for _, fit in summary[summary.method != REFERENCE].iterrows():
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
