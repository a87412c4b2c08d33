"""Questions that the conclusion, the claims and the figures ask of the summary and the verdicts."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from bnnexp.comparison.keys import SCORED
from bnnexp.comparison.verdicts import ASPECTS, PREDICTION, SPREAD, Aspect
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.reasons import Code
from bnnexp.runner.tables import Tables, select

UNITS = {"gradients": "gradients", "cpu_seconds": "CPU seconds"}
HEADINGS = dict(zip(ASPECTS, ("predictions", "uncertainty", "when shifted"), strict=True))


def amount(cost: float) -> str:
    return "–" if pd.isna(cost) else f"{cost:,.0f}" if cost >= 10 else f"{cost:.2g}"


def currency_of(summary: pd.DataFrame) -> str:
    """The column of the costs. A method of the user's has no count of gradients."""
    return "cpu_seconds" if "cpu_seconds" in summary else "gradients"


def with_verdict(distance: float, verdict: str) -> str:
    """A table's cell."""
    rounded = "–" if pd.isna(distance) else f"{distance:.3f}" if distance < 10 else f"{distance:.2g}"
    return f"{rounded} {verdict}"


@dataclass(frozen=True, eq=False)
class Outcome:
    summary: pd.DataFrame
    verdicts: pd.DataFrame

    @classmethod
    def of(cls, tables: Tables) -> "Outcome":
        return cls(tables["summary"], tables["verdicts"])

    @property
    def references(self) -> pd.DataFrame:
        """By depth."""
        return select(self.summary, method=REFERENCE).set_index("depth")

    @property
    def trusted_references(self) -> pd.DataFrame:
        """Those that have mixed or are pooled."""
        return self.references[self.references.reference != "none"]

    @property
    def pooled_depths(self) -> list[int]:
        return select(self.references, reference="pooled").index.tolist()

    @property
    def methods(self) -> list[str]:
        """All but the reference. The first is mean-field, if that ran."""
        return self.verdicts.method.unique().tolist()

    def subjects(self, own: Collection[str]) -> list[str]:
        """The methods that the claims and the conclusion are about: the first, and the user's own."""
        return [name for name in self.methods if name in (self.methods[0], *own, SCORED)]

    @property
    def aspects(self) -> tuple[Aspect, ...]:
        """Those that the table allows a verdict on."""
        one_feature = (self.references.shifted_doubt_code == Code.ONE_FEATURE).any()
        return (PREDICTION, SPREAD) if one_feature else ASPECTS

    @property
    def currency(self) -> str:
        return currency_of(self.summary)

    def depths_with(self, verdict: str, method: str, *aspects: Aspect) -> set[int]:
        """Those at which a method has the verdict on each of the aspects."""
        rows = select(self.verdicts, method=method, verdict=verdict)
        return set.intersection(*(set(select(rows, aspect=aspect.name).depth) for aspect in aspects))

    def costs(self, depth: int) -> pd.Series:
        """By method."""
        return select(self.summary, depth=depth).set_index("method")[self.currency].dropna()

    def agreeing(self, depth: int, *aspects: Aspect) -> pd.Series:
        """The costs of the methods that agree with the reference, from the least."""
        costs = self.costs(depth).drop(CONTROL, errors="ignore")
        return costs[
            [depth in self.depths_with("agrees", name, *aspects) for name in costs.index]
        ].sort_values()

    def worth_using(self, depth: int, *aspects: Aspect) -> list[str]:
        """Those of `agreeing` that cost less than the reference."""
        costs = self.agreeing(depth, *aspects)
        return costs.index[costs < self.costs(depth)[REFERENCE]].tolist()
