"""From the results of each split to each problem's means, the paired tests, and a rank over the problems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnnexp.claims import MIN_REPEATS, over_repeats
from bnnexp.comparison.keys import FRESH
from bnnexp.comparison.repeats import SCORES, TRUST, logarithm
from bnnexp.comparison.verdicts import PREDICTION, SHIFTED, SPREAD, Aspect
from bnnexp.experiments.benchmark.published import not_rerun
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.report.methods import style_of
from bnnexp.report.overview import Setting
from bnnexp.runner.tables import Tables, select

EXACT = (REFERENCE, FRESH)  # which are shown, and do not compete
WHERE = ["problem", "split"]


class Measure(NamedTuple):
    column: str
    title: str
    aspect: Aspect | None = None  # if it is a distance

    @property
    def prefix(self) -> str:
        """Of its region's columns."""
        return "away_" * (self.aspect is SHIFTED)


DISTANCES = (
    Measure("prediction_distance", "Prediction distance on held-out rows", PREDICTION),
    Measure("spread_distance", "Spread distance on held-out rows", SPREAD),
    Measure("away_spread_distance", "Spread distance away from the data", SHIFTED),
)
MEASURES = (*DISTANCES, Measure("test_nll", "Test loss in nats"))
AVERAGED = [*(own.column for own in DISTANCES), "away_prediction_distance", *SCORES, "cpu_seconds"]


def among_the_best(values: pd.DataFrame, overlap: float, logarithms: bool) -> pd.Series:
    """Which columns have the least mean, or cannot be told from it by a paired t-test over the rows."""
    finite = values.loc[:, np.isfinite(values).all()]
    found = pd.Series(False, index=values.columns)
    if len(values) >= MIN_REPEATS and len(finite.columns) > 1:
        tested = logarithm(finite) if logarithms else finite
        for name in finite:
            found[name] = over_repeats(tested[name] - tested[finite.mean().idxmin()], overlap).low <= 0
    return found


def geometric_mean(by_problem: Sequence[pd.Series]) -> tuple[float, float, float]:
    """Over the problems and their splits, and two standard errors to either side. The problems are fixed."""
    logs = list(map(logarithm, by_problem))
    if not logs:
        return np.nan, np.nan, np.nan
    mean = np.mean([own.mean(skipna=False) for own in logs])
    half = 2 * np.sqrt(sum(own.var() / len(own) for own in logs if len(own) > 1)) / len(logs)
    return float(np.exp(mean)), float(np.exp(mean - half)), float(np.exp(mean + half))


@dataclass(frozen=True, eq=False)
class Board:
    """Each problem has only the splits that all of its methods have, and all seconds are of one machine."""

    results: pd.DataFrame
    references: pd.DataFrame

    @classmethod
    def of(cls, tables: Tables) -> "Board":
        results, references = tables["results"], tables["references"]
        methods = results.groupby(WHERE).method.transform("nunique")
        results = results[methods == results.groupby("problem").method.transform("nunique")]
        timed = results[results.cpu_seconds.notna()].sort_values("published", kind="stable")
        machine = timed[timed.method != REFERENCE].head(1)
        same = results.machine.isin(machine.machine) & results.published.isin(machine.published)
        kept = references.merge(results[WHERE].drop_duplicates())
        return cls(results.assign(cpu_seconds=results.cpu_seconds.where(same)), kept)

    @classmethod
    def joint(cls, settings: Sequence[Setting]) -> "Board":
        """Of several runs. Where names would meet, they gain the label of their run."""
        results, references = (
            pd.concat([own.tables[name].assign(setting=own.label) for own in settings], ignore_index=True)
            for name in ("results", "references")
        )
        first = select(references, split=0)
        edited = first.problem[first.groupby("problem").checksum.transform("nunique") > 1]
        for table in results, references:
            table.loc[table.problem.isin(edited), "problem"] += " (" + table.setting + ")"
        ran = results[~results.published]
        kept = pd.concat([ran, not_rerun(results[results.published], ran)]).sort_index()
        own = ~kept.published & ~kept.method.isin([*EXACT, CONTROL])
        twice = own & kept.method.isin(kept.method[own & kept.duplicated([*WHERE, "method"])])
        for name in "label", "method":
            renamed = zip(kept.loc[twice, name], kept.setting[twice], strict=True)
            kept.loc[twice, name] = [
                ", ".join(filter(None, [style_of(text).label, run])) for text, run in renamed
            ]
        trust = references.reference.map(TRUST) + references.away_reference.map(TRUST)
        least = references.loc[trust.groupby([references[name] for name in WHERE], sort=False).idxmin()]
        return cls.of({"results": kept.drop_duplicates([*WHERE, "method"]), "references": least})

    @cached_property
    def problems(self) -> list[str]:
        return list(self.references.problem.unique())

    def reference_of(self, problem: str, measure: Measure) -> str:
        """The least trusted kind among its splits."""
        return min(
            select(self.references, problem=problem)[f"{measure.prefix}reference"], key=TRUST.__getitem__
        )

    def settled(self, measure: Measure) -> list[str]:
        return [problem for problem in self.problems if self.reference_of(problem, measure) != "none"]

    def _means(self, problem: str) -> pd.DataFrame:
        rows, references = select(self.results, problem=problem), select(self.references, problem=problem)
        each = rows.groupby("method", sort=False)
        means = each.agg(
            published=("published", "all"), converged=("converged", "all"), splits=("split", "size")
        )
        for name in AVERAGED:
            values = rows.pivot(index="split", columns="method", values=name).astype(float)
            with np.errstate(invalid="ignore"):  # a loss may be infinite
                means[name], means[f"{name}_se"] = values.mean(skipna=False), values.sem(skipna=False)
        competing = rows[~rows.method.isin(EXACT)]
        for measure in MEASURES:
            values = competing.pivot(index="split", columns="method", values=measure.column).astype(float)
            best = among_the_best(values, references.overlap.mean(), logarithms=bool(measure.aspect))
            judged = not measure.aspect or problem in self.settled(measure)
            means[f"{measure.column}_best"] = best.reindex(means.index, fill_value=False) & judged
        return means.reset_index()

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each problem and method, with standard errors and whether it is among the best."""
        each = {problem: self._means(problem) for problem in self.problems}
        return pd.concat(each, names=["problem", None]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The results with a `score`: the greatest of the three distances, each in units of its tolerance."""
        rows = self.results[self.results.method != REFERENCE]
        shares = [
            (rows[own.column] / own.aspect.tolerance).where(rows.problem.isin(self.settled(own)), 0)
            for own in DISTANCES
            if own.aspect
        ]
        return rows.assign(score=pd.concat(shares, axis=1).max(axis=1, skipna=False))

    def _overall(self, rows: pd.DataFrame) -> dict[str, Any]:
        counted = dict.fromkeys(["score", "cpu_seconds"], self.settled(DISTANCES[0]))
        found = {"label": rows.label.iloc[0], "arguments": rows.arguments.iloc[0]}
        found |= {"published": rows.published.all(), "converged": rows.converged.all()}
        each = [geometric_mean([select(rows, problem=problem).score])[0] for problem in counted["score"]]
        found["within"] = sum(score < 1 for score in each)
        for name, problems in (counted | {own.column: self.settled(own) for own in DISTANCES}).items():
            estimate = geometric_mean([select(rows, problem=problem)[name] for problem in problems])
            found |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
        return found

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Of the methods that have every problem with a settled reference, by their scores."""
        counted = set(self.settled(DISTANCES[0]))
        found = [
            {"method": method} | self._overall(rows)
            for method, rows in self.scored.groupby("method", sort=False)
            if counted and counted <= set(rows.problem)
        ]
        if not found:
            return pd.DataFrame(columns=["method", "rank", "score", "published", "cpu_seconds"])
        table = pd.DataFrame(found).sort_values("score", kind="stable", ignore_index=True)
        return table.assign(rank=table.score[~table.method.isin(EXACT)].rank(method="min"))

    @property
    def unranked(self) -> list[str]:
        return [method for method in self.scored.method.unique() if method not in set(self.ranking.method)]
