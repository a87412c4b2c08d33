"""The verdicts on mean-field and on the user's own methods as claims, and the conclusion as findings."""

from typing import Any

from bnnexp.claims import Claim
from bnnexp.comparison.keys import SCORED
from bnnexp.comparison.verdicts import ASPECTS, as_claim
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.views import Outcome
from bnnexp.report.words import warning_if
from bnnexp.runner.tables import Tables


def _claim(row: Any) -> Claim:
    aspect = next(aspect for aspect in ASPECTS if aspect.name == row.aspect)
    statement, note = PROSE.paragraphs("claim", row=row, title=aspect.title)
    return as_claim(row, statement, note)


def check(config: Config, tables: Tables) -> list[Claim]:
    if not config.has_reference:
        return []
    verdicts, subjects = tables["verdicts"], Outcome.of(tables).subjects(config.own_methods)
    return [_claim(row) for row in verdicts.itertuples() if row.method in subjects and row.method != SCORED]


def findings(config: Config, tables: Tables) -> list[str]:
    unconverged = not tables["summary"].converged.astype(bool).all()
    return [
        warning_if(unconverged and row.aspect == "convergence", row.sentence)
        for row in tables["conclusion"].itertuples()
    ]
