"""The parts of the conclusion that a run ends on."""

from bnnexp.claims import Claim
from bnnexp.experiments.meanfield_cost.config import YOURS, Config
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    conclusion = tables["conclusion"]
    return list(
        conclusion.sentence[conclusion.aspect.isin(["overall", "own_method", YOURS, "recommendation"])]
    )
