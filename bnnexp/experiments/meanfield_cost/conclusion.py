"""The verdicts in sentences that a practitioner can act on."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from bnnexp.comparison.verdicts import ASPECTS, PREDICTION, SHIFTED, SPREAD, TOO_NEAR, Aspect
from bnnexp.experiments.meanfield_cost.config import YOURS
from bnnexp.experiments.meanfield_cost.costs import UNITS, agreeing, amount, costs_at, currency, open_aspects
from bnnexp.experiments.meanfield_cost.verdicts import (
    POOLED,
    having,
    own_methods_of,
    pooled_depths,
    subject_of,
    trusted_references,
)
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.methods import METHOD_STYLES, style_of
from bnnexp.report.words import span

COUNTED = ("transitions", "depth_limit_hits", "divergences", "stuck_chains")
FEW_DRAWS = 200


def _opening(method: str) -> str:
    """A method's name at the start of a sentence. The user's own keeps its spelling."""
    label = style_of(method).label
    return label[0].upper() + label[1:] if method in METHOD_STYLES else f"Your method {label}"


@dataclass(frozen=True, eq=False)
class _Words:
    """Each part that may be empty starts with its own space."""

    verdicts: pd.DataFrame
    summary: pd.DataFrame
    has_depths: bool  # whether there are several to tell apart

    def at(self, depths: Iterable[int]) -> str:
        *most, last = map(str, sorted(set(depths)))
        return (f" at depths {', '.join(most)} and {last}" if most else f" at depth {last}") * self.has_depths

    def where(self, depths: set[int]) -> str:
        """A range only where it holds every depth tried from its first."""
        if len(depths) > 1 and depths == {depth for depth in self.summary.depth if depth >= min(depths)}:
            return f" from depth {min(depths)} to {max(depths)}, the deepest tried"
        return self.at(depths)

    def rows(self, method: str, *aspects: Aspect) -> pd.DataFrame:
        table = self.verdicts
        return table[(table.method == method) & table.aspect.isin([aspect.name for aspect in aspects])]

    def about(self, method: str, aspect: Aspect) -> str:
        rows, parts, name = self.rows(method, aspect), [], style_of(method).label
        if depths := having(rows, method, "agrees", aspect):
            parts.append(f"{name} agrees with NUTS{self.where(depths)}")
        if len(wrong := rows[rows.verdict == "differs"]):
            size = f"{span(100 * wrong.distance)}% of the probability is misplaced"
            if aspect is not PREDICTION:
                off, ratio = span(100 * wrong.distance), span(wrong.ratio)
                size = f"its spread is {off}% off, and averages {ratio} times NUTS's"
            parts.append(
                f"{'it differs' if parts else name + ' differs from NUTS'}{self.at(wrong.depth)} ({size})"
            )
        if len(undecided := rows[rows.verdict == "undecided"]):
            why = (
                "is too near the tolerance to tell"
                if (undecided.reason == TOO_NEAR).all()
                else "has no verdict"
            )
            parts.append(f"{'it' if parts else name} {why}{self.at(undecided.depth)}")
        return f"{aspect.title.capitalize()}: {'; '.join(parts)}."

    def _instead(self, depths: set[int], *aspects: Aspect) -> str:
        """Another method is offered only where it agrees, and costs less than NUTS."""
        offers: dict[str, list[int]] = {}
        for depth in sorted(depths):
            costs = agreeing(self.verdicts, self.summary, depth, *aspects)
            for method in costs.index[costs < costs_at(self.summary, depth)[REFERENCE]]:
                offers.setdefault(method, []).append(depth)
        return ", or ".join(
            ["NUTS", *(style_of(method).label + self.at(own) for method, own in offers.items())]
        )

    def headline(self, method: str) -> str:
        name, verdicts, aspects = _opening(method), self.verdicts, open_aspects(self.summary)
        if depths := having(verdicts, method, "agrees", *aspects):
            costs = {depth: costs_at(self.summary, depth) for depth in depths}
            dear = [depth for depth, own in costs.items() if own.get(method, 0) >= own[REFERENCE]]
            but = f" But it costs more than NUTS{self.at(dear)}, so use NUTS there." if dear else ""
            what = "uncertainty" if aspects == ASPECTS else "uncertainty on held-out rows"
            return f"{name} agrees with NUTS in predictions and in {what}{self.where(depths)}.{but}"
        if depths := having(verdicts, method, "agrees", PREDICTION):
            start = f"{name} predicts as NUTS does{self.where(depths)}"
            kinds = {"held-out": SPREAD, "shifted": SHIFTED}
            wrong = {rows: depths & having(verdicts, method, "differs", own) for rows, own in kinds.items()}
            if places := [f"on {rows} rows{self.at(own)}" for rows, own in wrong.items() if own]:
                instead = self._instead(set.union(*wrong.values()), *aspects[1:])
                return (
                    f"{start}, but do not trust its uncertainty {', or '.join(places)}. For that, "
                    f"use {instead}."
                )
            return f"{start}, but there is no verdict on all of its uncertainty."
        if depths := having(verdicts, method, "differs", PREDICTION):
            return (
                f"{name} does not predict as NUTS does{self.at(depths)}. Use "
                f"{self._instead(depths, PREDICTION)}."
            )
        rows = self.rows(method, PREDICTION)
        near = rows.depth[rows.reason == TOO_NEAR]
        why = f", since{self.at(near)} {TOO_NEAR}" if len(near) else ""
        sentence = f"There is no verdict on whether {style_of(method).label} predicts as NUTS does{why}."
        rows = self.rows(method, SPREAD, SHIFTED)
        differs = rows.depth[rows.verdict == "differs"]
        return (
            f"{sentence} Its uncertainty differs from NUTS's{self.at(differs)}." if len(differs) else sentence
        )

    def _against_nuts(self, costs: pd.Series, depth: int) -> str:
        """Of the first of these methods."""
        name, reference = style_of(costs.index[0]).label, costs_at(self.summary, depth)[REFERENCE]
        both = (
            f"{amount(costs.iloc[0])} {UNITS[currency(self.summary)]}, against {amount(reference)} for NUTS"
        )
        return f"{name} ({both}{', so use NUTS' * bool(costs.iloc[0] >= reference)})"

    def cheapest(self) -> str:
        parts = []
        for depth, rows in self.verdicts.groupby("depth"):
            if len(costs := agreeing(self.verdicts, self.summary, depth, *open_aspects(self.summary))):
                found = self._against_nuts(costs, depth)
            elif len(costs := agreeing(self.verdicts, self.summary, depth, PREDICTION)):
                found = f"none, but in predictions alone {self._against_nuts(costs, depth)}"
            else:
                found = "none" if (rows.verdict != "undecided").any() else "nothing could be judged"
            parts.append(f"{self.at([depth])}{',' * self.has_depths} {found}")
        return (
            f"The cheapest method shown to agree with NUTS in predictions and uncertainty:{';'.join(parts)}."
        )

    def paired(self) -> str:
        parts = []
        for depth, rows in self.summary.groupby("depth"):
            reference, *others = rows.itertuples()
            gaps = (
                f"{style_of(r.method).label} {r.test_nll_difference:+.3f} ± {r.test_nll_difference_se:.3f}"
                for r in others
            )
            own = f"{reference.test_nll:.3f} ± {reference.test_nll_se:.3f} ({', '.join(gaps)})"
            parts.append(f"{self.at([depth])}{',' * self.has_depths} {own}")
        return (
            f"NUTS's test NLL over {self.summary.splits.max()} splits, and each method's paired difference "
            f"from it, with standard errors:{';'.join(parts)}."
        )

    def better_elsewhere(self, method: str) -> str:
        """Agreeing with NUTS on a poor model, such as a linear one, is no reason to choose that model."""
        reference = trusted_references(self.summary).set_index("depth")
        options = (having(self.verdicts, method, "agrees", *aspects) for aspects in (ASPECTS, [PREDICTION]))
        if not (depths := next(filter(None, options), None)):
            return ""
        own = reference.loc[reference.test_nll[sorted(depths)].idxmin()]
        best = reference.loc[reference.test_nll.idxmin()]
        if not best.test_nll_high < own.test_nll:
            return ""
        return (
            f" The model itself predicts better at depth {best.name} than at depth {own.name}: NUTS's test "
            f"NLL is {best.test_nll:.3g} against {own.test_nll:.3g}."
        )

    def unsettled(self) -> str:
        differing = set(self.verdicts.depth[self.verdicts.verdict == "differs"])
        if not (depths := differing & set(self.summary.depth[self.summary.reference == "none"])):
            return ""
        return (
            f" NUTS itself has not settled{self.at(depths)}, so only distances far above its "
            "floor are judged."
        )

    def open_questions(self, method: str) -> str:
        """Why it has no verdict in some places, beyond a distance near its tolerance."""
        rows = self.rows(method, *ASPECTS).sort_values("depth", kind="stable")
        reasons = rows[(rows.verdict == "undecided") & (rows.reason != TOO_NEAR)].groupby(
            "reason", sort=False
        )
        parts = [f"{self.at(group.depth)} {reason}" for reason, group in reasons]
        return f" Not judged:{';'.join(parts)}." if parts else ""

    def budget(self, method: str) -> str:
        """Of a method of the user's."""
        own = self.summary[self.summary.method == method]
        reference = self.summary[(self.summary.method == REFERENCE) & self.summary.depth.isin(own.depth)]
        cost = f" It took {span(own.cpu_seconds)} CPU seconds, and NUTS {span(reference.cpu_seconds)}."
        if (draws := own.draws.min()) >= FEW_DRAWS:
            return cost
        return (
            f"{cost} It returned only {draws:.0f} draws, and their chance error counts towards its distance."
        )

    def health(self) -> str:
        summary = self.summary
        reference, fits = summary[summary.method == REFERENCE], summary[summary.method != REFERENCE]
        short = (reference.stopped != "ess") & ~reference.converged.astype(bool)
        stops = [
            f"{words}{self.at(rows.depth)} (ESS {', '.join(f'{ess:,.0f}' for ess in rows.ess)})"
            for stop, words in (("ess", "reached its target ESS"), ("budget", "spent its budget first"))
            if len(rows := reference[(reference.stopped == stop) & ~short])
        ]
        if short.any():
            stops.append(f"did not mix{self.at(reference.depth[short])}, so many short chains replaced it")
        total = reference.reindex(columns=COUNTED).sum().astype(int)
        failed = fits["failed_restarts"].sum() if "failed_restarts" in fits else 0
        unconverged = pd.concat([reference[~short], fits]).query("converged == False")
        others = [
            f" {_opening(str(method))} did not converge{self.at(rows.depth)}."
            for method, rows in unconverged.groupby("method", sort=False)
        ]
        return (
            f"The reference {' and '.join(stops)}. Of {total['transitions']:,} trajectories, "
            f"{total['depth_limit_hits']:,} hit the step limit and {total['divergences']:,} diverged; "
            f"{total['stuck_chains']} chains stuck and {failed:.0f} restarts failed." + "".join(others)
        )


def conclusion_table(
    verdicts: pd.DataFrame, summary: pd.DataFrame, recommended: str = "", has_depths: bool = True
) -> pd.DataFrame:
    words, subject, own = _Words(verdicts, summary, has_depths), subject_of(summary), own_methods_of(summary)
    headlines = {
        name: words.headline(name) + (words.budget(name) if name in own else "") for name in (subject, *own)
    }
    doubts = words.better_elsewhere(subject) + words.unsettled() + words.open_questions(subject)
    rows = [
        ("overall", headlines.pop(subject) + doubts),
        *(("own_method", text + words.open_questions(name)) for name, text in headlines.items()),
    ]
    for method in (subject, *headlines):
        if (words.rows(method, *ASPECTS).verdict != "undecided").any():
            prefix = "" if method == subject else "own_"
            rows += [(prefix + aspect.name, words.about(method, aspect)) for aspect in ASPECTS]
    if (verdicts.verdict != "undecided").any():
        rows.append(("cheapest", words.cheapest()))
    if "splits" in summary:
        rows.append(("scores", words.paired()))
    if (verdicts.method == YOURS).any():
        rows.append(
            (YOURS, " ".join(words.about(YOURS, own) for own in ASPECTS) + words.open_questions(YOURS))
        )
    if pooled := pooled_depths(summary):
        caveat = f" The reference is pooled{words.at(pooled)}"
        endings = {"overall": f": many {POOLED}."}
        rows = [(name, text + caveat + endings.get(name, ", and so not exact.")) for name, text in rows]
    rows += [("convergence", words.health()), *[("recommendation", recommended)] * bool(recommended)]
    return pd.DataFrame(rows, columns=["aspect", "sentence"])
