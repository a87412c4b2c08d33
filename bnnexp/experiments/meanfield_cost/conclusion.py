"""The verdicts in sentences that a practitioner can act on."""

from collections.abc import Iterable

import pandas as pd

from bnnexp.comparison.verdicts import ASPECTS, PREDICTION, SHIFTED, SPREAD, TOO_NEAR, Aspect
from bnnexp.experiments.meanfield_cost.verdicts import (
    ONE_FEATURE,
    POOLED,
    YOURS,
    pooled_depths,
    subject_of,
    trusted_references,
)
from bnnexp.report.methods import look_of
from bnnexp.report.words import span

COUNTED = ("transitions", "depth_limit_hits", "divergences", "stuck_chains")


def _depths(depths: Iterable[int]) -> str:
    *most, last = map(str, sorted(depths))
    return f"depths {', '.join(most)} and {last}" if most else f"depth {last}"


def _having(verdicts: pd.DataFrame, verdict: str, *aspects: Aspect, method: str = "") -> set[int]:
    """The depths at which a method, by default the subject, has the verdict on each of the aspects."""
    rows = verdicts[(verdicts.method == (method or subject_of(verdicts))) & (verdicts.verdict == verdict)]
    return set.intersection(*(set(rows.depth[rows.aspect == aspect.name]) for aspect in aspects))


def _where(depths: set[int], verdicts: pd.DataFrame) -> str:
    """A range only where it holds every depth tried from its first."""
    tried = set(verdicts.depth)
    if len(depths) > 1 and depths == {depth for depth in tried if depth >= min(depths)}:
        return f"from depth {min(depths)} to {max(depths)}, the deepest tried"
    return f"at {_depths(depths)}"


def _name(verdicts: pd.DataFrame) -> str:
    return look_of(subject_of(verdicts)).label


def _capital(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _undecided(rows: pd.DataFrame) -> list[str]:
    reasons = rows[rows.verdict == "undecided"].groupby("reason", sort=False)
    return [f"at {_depths(set(group.depth))} {reason}" for reason, group in reasons]


def _about(aspect: Aspect, verdicts: pd.DataFrame) -> str:
    rows = verdicts[(verdicts.method == subject_of(verdicts)) & (verdicts.aspect == aspect.name)]
    parts, name = [], _name(verdicts)
    if agreeing := _having(verdicts, "agrees", aspect):
        parts.append(f"{name} agrees with NUTS {_where(agreeing, verdicts)}")
    if differing := _having(verdicts, "differs", aspect):
        wrong = rows[rows.verdict == "differs"]
        size = f"{span(100 * wrong.distance)}% of the probability is misplaced"
        if aspect is not PREDICTION:
            off, ratio = span(100 * wrong.distance), span(wrong.ratio)
            size = f"its spread is {off}% off, and averages {ratio} times NUTS's"
        parts.append(
            f"{'it differs' if parts else name + ' differs from NUTS'} at {_depths(differing)} ({size})"
        )
    if undecided := set(rows.depth[rows.verdict == "undecided"]):
        near = (rows.reason == TOO_NEAR).sum() == len(undecided)
        parts.append(f"{'too near the tolerance to tell' if near else 'no verdict'} at {_depths(undecided)}")
    return f"{aspect.title.capitalize()}: {'; '.join(parts)}."


def _instead(verdicts: pd.DataFrame, among: set[int], *aspects: Aspect) -> str:
    """Another method is offered only at depths where the subject needs replacing."""
    offers = [
        f"{look_of(method).label} at {_depths(depths)}"
        for method in verdicts.method.unique()
        if (depths := among & _having(verdicts, "agrees", *aspects, method=method))
    ]
    return ", or ".join(["NUTS", *offers])


def _headline(verdicts: pd.DataFrame) -> str:
    name = _name(verdicts)
    if depths := _having(verdicts, "agrees", *ASPECTS):
        return f"{name} is good enough, in predictions and in uncertainty, {_where(depths, verdicts)}."
    if depths := _having(verdicts, "agrees", PREDICTION):
        start = f"{name} predicts as NUTS does {_where(depths, verdicts)}"
        kinds = {"held-out": SPREAD, "shifted": SHIFTED}
        if places := [
            f"on {rows} rows at {_depths(own)}"
            for rows, aspect in kinds.items()
            if (own := depths & _having(verdicts, "differs", aspect))
        ]:
            wrong = _having(verdicts, "differs", SPREAD) | _having(verdicts, "differs", SHIFTED)
            instead = _instead(verdicts, depths & wrong, SPREAD, SHIFTED)
            return (
                f"{start}, but do not trust its uncertainty {', or '.join(places)}: for that use {instead}."
            )
        return f"{start}; there is no verdict on all of its uncertainty there."
    if depths := _having(verdicts, "differs", PREDICTION):
        which = "tried" if depths == set(verdicts.depth) else "with a verdict"
        instead = _instead(verdicts, depths, PREDICTION)
        return f"{name} predicts as NUTS does at no depth {which} ({_depths(depths)}): use {instead}."
    rows = verdicts[(verdicts.method == subject_of(verdicts)) & (verdicts.aspect == PREDICTION.name)]
    near = set(rows.depth[rows.reason == TOO_NEAR])
    why = f": at {_depths(near)} {TOO_NEAR}" if near else ""
    return f"No conclusion on whether {name} predicts as NUTS does{why}."


def _least_cost(verdicts: pd.DataFrame, costs: pd.Series, depth: int, *aspects: Aspect) -> str:
    """`costs` are by method."""
    agreeing = [m for m in costs.dropna().index if depth in _having(verdicts, "agrees", *aspects, method=m)]
    if not agreeing:
        return ""
    method = costs[agreeing].idxmin()
    return f"{look_of(method).label} ({costs[method]:,.0f} gradients, against {costs['nuts']:,.0f} for NUTS)"


def _cheapest(verdicts: pd.DataFrame, summary: pd.DataFrame) -> str:
    aspects = ASPECTS[:2] if verdicts.reason.str.contains(ONE_FEATURE, regex=False).any() else ASPECTS
    parts = []
    for depth, rows in summary.groupby("depth"):
        costs = rows.set_index("method").gradients
        if found := _least_cost(verdicts, costs, depth, *aspects):
            parts.append(f"at depth {depth}, {found}")
        elif found := _least_cost(verdicts, costs, depth, PREDICTION):
            parts.append(f"at depth {depth} none, but in predictions alone {found}")
        else:
            judged = (verdicts.verdict[verdicts.depth == depth] != "undecided").any()
            parts.append(f"at depth {depth} {'none' if judged else 'nothing could be judged'}")
    return f"The cheapest method shown to agree with NUTS in predictions and uncertainty: {'; '.join(parts)}."


def _paired(summary: pd.DataFrame) -> str:
    parts = []
    for depth, rows in summary.groupby("depth"):
        reference, *others = rows.itertuples()
        gaps = (
            f"{look_of(r.method).label} {r.test_nll_difference:+.3f} ± {r.test_nll_difference_se:.3f}"
            for r in others
        )
        parts.append(
            f"at depth {depth}, {reference.test_nll:.3f} ± {reference.test_nll_se:.3f} ({', '.join(gaps)})"
        )
    return (
        f"NUTS's test NLL over {summary.splits.max()} splits, and each method's paired difference from it, "
        f"with standard errors: {'; '.join(parts)}."
    )


def _yours(verdicts: pd.DataFrame) -> str:
    own = verdicts[verdicts.method == YOURS]
    return " ".join(_about(aspect, own) for aspect in ASPECTS) + _open_questions(own)


def _better_elsewhere(verdicts: pd.DataFrame, summary: pd.DataFrame) -> str:
    """Agreeing with NUTS on a poor model, such as a linear one, is no reason to choose that model."""
    reference = trusted_references(summary).set_index("depth")
    agreeing = _having(verdicts, "agrees", *ASPECTS) or _having(verdicts, "agrees", PREDICTION)
    if not agreeing:
        return ""
    own = reference.loc[reference.test_nll[sorted(agreeing)].idxmin()]
    best = reference.loc[reference.test_nll.idxmin()]
    if not best.test_nll_high < own.test_nll:
        return ""
    return (
        f" The model itself predicts better at depth {best.name} than at depth {own.name}: NUTS's test NLL "
        f"is {best.test_nll:.3g} against {own.test_nll:.3g}."
    )


def _unsettled(verdicts: pd.DataFrame, summary: pd.DataFrame) -> str:
    depths = set(verdicts.depth[verdicts.verdict == "differs"]) & set(
        summary.depth[summary.reference == "none"]
    )
    if not depths:
        return ""
    return (
        f" At {_depths(depths)} NUTS itself has not settled, so only distances far above its floor are "
        "judged."
    )


def _open_questions(verdicts: pd.DataFrame) -> str:
    """Why the subject has no verdict at some depths, beyond a distance near its tolerance."""
    rows = verdicts[verdicts.method == subject_of(verdicts)].sort_values("depth", kind="stable")
    reasons = _undecided(rows[rows.reason != TOO_NEAR])
    return f" Not judged: {'; '.join(reasons)}." if reasons else ""


def _health(summary: pd.DataFrame) -> str:
    reference, fits = summary[summary.method == "nuts"], summary[summary.method != "nuts"]
    short = (reference.stopped != "ess") & ~reference.converged.astype(bool)
    stops = [
        f"{words} at {_depths(rows.depth)} (ESS {', '.join(f'{ess:,.0f}' for ess in rows.ess)})"
        for stop, words in (("ess", "reached its target ESS"), ("budget", "spent its budget first"))
        if len(rows := reference[(reference.stopped == stop) & ~short])
    ]
    if short.any():
        stops.append(f"did not mix at {_depths(reference.depth[short])}, where many short chains replaced it")
    total = reference.reindex(columns=COUNTED).sum().astype(int)
    failed = fits["failed_restarts"].sum() if "failed_restarts" in fits else 0
    unconverged = fits[(fits.method != subject_of(summary)) & ~fits.converged.astype(bool)]
    others = [
        f" {_capital(look_of(str(method)).label)} did not converge at {_depths(rows.depth)}."
        for method, rows in unconverged.groupby("method", sort=False)
    ]
    return (
        f"The reference {' and '.join(stops)}. Of {total['transitions']:,} trajectories, "
        f"{total['depth_limit_hits']:,} hit the step limit and {total['divergences']:,} diverged; "
        f"{total['stuck_chains']} chains stuck and {failed:.0f} restarts failed." + "".join(others)
    )


def conclusion_table(verdicts: pd.DataFrame, summary: pd.DataFrame, recommended: str = "") -> pd.DataFrame:
    sentences = {
        "overall": _capital(_headline(verdicts))
        + _better_elsewhere(verdicts, summary)
        + _unsettled(verdicts, summary)
        + _open_questions(verdicts)
    }
    if (verdicts.verdict[verdicts.method == subject_of(verdicts)] != "undecided").any():
        sentences |= {aspect.name: _about(aspect, verdicts) for aspect in ASPECTS}
    if (verdicts.verdict != "undecided").any():
        sentences["cheapest"] = _cheapest(verdicts, summary)
    if "splits" in summary:
        sentences["scores"] = _paired(summary)
    if (verdicts.method == YOURS).any():
        sentences[YOURS] = _yours(verdicts)
    if pooled := pooled_depths(summary):
        caveat = f" At {_depths(pooled)} the reference is pooled"
        sentences = {
            aspect: f"{sentence}{caveat}: many {POOLED}."
            if aspect == "overall"
            else f"{sentence}{caveat}, not exact."
            for aspect, sentence in sentences.items()
        }
    sentences["convergence"] = _health(summary)
    if recommended:
        sentences["recommendation"] = recommended
    return pd.DataFrame({"aspect": list(sentences), "sentence": list(sentences.values())})
