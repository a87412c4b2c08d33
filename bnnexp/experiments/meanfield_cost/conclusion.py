"""The table `conclusion`: the verdicts as advice. Its words are in prose.md."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bnnexp.comparison.keys import SCORED
from bnnexp.comparison.repeats import COUNTED
from bnnexp.comparison.verdicts import PREDICTION, SHIFTED, SPREAD, Aspect
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.scores import table_of_scores
from bnnexp.experiments.meanfield_cost.views import UNITS, Outcome, amount
from bnnexp.inference.methods import REFERENCE
from bnnexp.reasons import Code
from bnnexp.runner.tables import select

FEW_DRAWS = 200


def _instead(outcome: Outcome, depths: set[int], *aspects: Aspect) -> dict[str, list[int]]:
    """The depths at which each other method is worth using."""
    offers: dict[str, list[int]] = {}
    for depth in sorted(depths):
        for method in outcome.worth_using(depth, *aspects):
            offers.setdefault(method, []).append(depth)
    return offers


def _headline(outcome: Outcome, method: str) -> dict[str, Any]:
    agrees = outcome.depths_with("agrees", method, *outcome.aspects)
    predicts = outcome.depths_with("agrees", method, PREDICTION)
    mispredicts = outcome.depths_with("differs", method, PREDICTION)
    held_out, shifted = (outcome.depths_with("differs", method, aspect) for aspect in (SPREAD, SHIFTED))
    costs = {depth: outcome.costs(depth) for depth in agrees}
    if predicts:
        held_out, shifted = held_out & predicts, shifted & predicts
        instead = _instead(outcome, held_out | shifted, *outcome.aspects[1:])
    else:
        instead = _instead(outcome, mispredicts, PREDICTION)
    return {
        "agrees": agrees,
        "dear": {depth for depth, own in costs.items() if own.get(method, 0) >= own[REFERENCE]},
        "predicts": predicts,
        "mispredicts": mispredicts,
        "held_out": held_out,
        "shifted": shifted,
        "instead": instead,
        "has_shifted_rows": SHIFTED in outcome.aspects,
    }


def _better_elsewhere(outcome: Outcome, depths: set[int]) -> tuple[pd.Series, pd.Series] | None:
    """The best reference of all, and the best at these depths, if the first is clearly better.

    Agreeing with NUTS on a poor model, such as a linear one, is no reason to choose that model.
    """
    if not depths:
        return None
    references = outcome.trusted_references
    best, own = (
        references.loc[rows.test_nll.idxmin()] for rows in (references, references.loc[sorted(depths)])
    )
    return (best, own) if best.test_nll_high < own.test_nll else None


def _cheapest(outcome: Outcome) -> Iterator[dict[str, Any]]:
    for depth in outcome.references.index:
        row: dict[str, Any] = {"depth": depth, "reference": amount(outcome.costs(depth)[REFERENCE])}
        row["kind"] = outcome.references.reference[depth]
        row["judged"] = (select(outcome.verdicts, depth=depth).verdict != "undecided").any()
        for name, aspects in ("in_all", outcome.aspects), ("in_predictions", (PREDICTION,)):
            row[name] = [
                (method, amount(cost)) for method, cost in outcome.agreeing(depth, *aspects)[:1].items()
            ]
        yield row


def _convergence(outcome: Outcome, chains: int) -> dict[str, Any]:
    references, summary = outcome.references, outcome.summary
    replaced = references.chains > chains
    failing = summary[~summary.converged.astype(bool)]
    failing = failing[(failing.method != REFERENCE) | ~failing.depth.isin(references.index[replaced])]
    return {
        "replaced": references.index[replaced].tolist(),
        "unsettled": references[replaced & (references.doubt != "")]
        .reset_index()
        .groupby("doubt")
        .depth.agg(list),
        "short": references.index[~replaced & (references.stopped == "budget")].tolist(),
        "least_ess": references.ess[~replaced].min(),
        "total": references.reindex(columns=COUNTED).sum().astype(int),
        "failed_restarts": summary.reindex(columns=COUNTED).failed_restarts.sum(),
        "failing": failing.groupby("method", sort=False).depth.agg(list).to_dict(),
    }


def _parts(config: Config, outcome: Outcome) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each row's aspect, its section of the prose, and that section's values."""
    own, verdicts = config.own_methods, outcome.verdicts
    subjects = outcome.subjects(own)
    for method in subjects:
        first, values = method == subjects[0], _headline(outcome, method)
        values["better"] = first and _better_elsewhere(outcome, values["agrees"] or values["predicts"])
        values["unsettled"] = set(select(verdicts, method=method, verdict="differs", basis="none").depth)
        draws = select(outcome.summary, method=method).draws.min() if method in own else FEW_DRAWS
        values |= {"method": method, "is_own": method in own, "few_draws": draws if draws < FEW_DRAWS else 0}
        yield "overall" if first else "own_method" if method in own else SCORED, "headline", values
    open_rows = verdicts[verdicts.method.isin(subjects) & ~verdicts.reason_code.isin(["", Code.TOO_NEAR])]
    for reason, rows in open_rows.groupby("reason", sort=False):
        yield "not_judged", "not_judged", {"reason": reason, "rows": rows}
    if (verdicts.verdict != "undecided").any():
        yield "cheapest", "cheapest", {"rows": _cheapest(outcome), "unit": UNITS[outcome.currency]}
    if "splits" in outcome.summary:
        yield "scores", "scores", {"summary": outcome.summary, "reference": REFERENCE}
    yield "held_out", "held_out", table_of_scores(outcome.summary)
    yield "convergence", "convergence", _convergence(outcome, config.chains)


def conclusion_table(config: Config, outcome: Outcome, recommendation: str) -> pd.DataFrame:
    shared = {"has_depths": outcome.summary.depth.nunique() > 1, "pooled": outcome.pooled_depths}
    rows = [
        (aspect, PROSE.text(section, **shared, **values))
        for aspect, section, values in _parts(config, outcome)
    ]
    if recommendation:
        rows.append(("recommendation", recommendation))
    return pd.DataFrame(rows, columns=["aspect", "sentence"])


def scores_alone(summary: pd.DataFrame) -> pd.DataFrame:
    """The conclusion of a run without a reference."""
    rows = [
        ("overall", PROSE.text("no_reference")),
        ("held_out", PROSE.text("held_out", **table_of_scores(summary))),
    ]
    for fit in summary[summary.doubt != ""].itertuples():
        rows.append(("convergence", PROSE.text("untrusted", fit=fit, has_depths=summary.depth.nunique() > 1)))
    return pd.DataFrame(rows, columns=["aspect", "sentence"])
