"""The verdicts on mean-field and on the user's own methods, and the conclusion."""

from bnnexp.claims import Claim
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.verdicts import judged, own_methods_of, subject_of
from bnnexp.report.words import warning_if
from bnnexp.runner.tables import Tables


def check(config: Config, tables: Tables) -> list[Claim]:
    summary = tables["summary"]
    subjects = subject_of(summary), *own_methods_of(summary)
    return [claim for _, fit, claim in judged(summary) if fit["method"] in subjects]


def findings(config: Config, tables: Tables) -> list[str]:
    unconverged, conclusion = not tables["summary"].converged.astype(bool).all(), tables["conclusion"]
    return [
        warning_if(unconverged and row.aspect == "convergence", row.sentence)
        for row in conclusion.itertuples()
    ]
