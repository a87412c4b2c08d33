"""Mean-field's verdict on each aspect at each depth, and the conclusion."""

import pandas as pd

from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.verdicts import judged, subject_of
from bnnexp.runner.claims import Claim


def check(config: Config, tables: dict[str, pd.DataFrame]) -> list[Claim]:
    summary = tables["summary"]
    return [claim for _, fit, claim in judged(summary) if fit["method"] == subject_of(summary)]


def findings(config: Config, tables: dict[str, pd.DataFrame]) -> list[str]:
    return list(tables["conclusion"].sentence)
