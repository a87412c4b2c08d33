"""Mean-field's verdict on each aspect at each depth, and the conclusion."""

from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.verdicts import judged, subject_of
from bnnexp.runner.claims import Claim
from bnnexp.runner.tables import Tables


def check(config: Config, tables: Tables) -> list[Claim]:
    summary = tables["summary"]
    return [claim for _, fit, claim in judged(summary) if fit["method"] == subject_of(summary)]


def findings(config: Config, tables: Tables) -> list[str]:
    return list(tables["conclusion"].sentence)
