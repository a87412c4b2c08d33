"""Mean-field's verdict at each depth, and the control that the prior differs."""

from typing import Any

from bnnexp.claims import Claim
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.comparison.verdicts import PREDICTION, as_claim, by_aspect
from bnnexp.experiments.image_depth.config import Config
from bnnexp.experiments.image_depth.prose import PROSE
from bnnexp.inference.methods import CONTROL
from bnnexp.runner.tables import Tables, select


def _claim(row: Any) -> Claim:
    statement, note = PROSE.paragraphs("claim", row=row, is_control=row.method == CONTROL)
    return as_claim(row, statement, note, agrees=row.method != CONTROL)


def check(config: Config, tables: Tables) -> list[Claim]:
    if "distances" not in tables:
        return []
    verdicts = select(by_aspect(tables["distances"], ["depth"]), aspect=PREDICTION.name)
    return [
        _claim(row) for name in (MEANFIELD, CONTROL) for row in select(verdicts, method=name).itertuples()
    ]


def findings(config: Config, tables: Tables) -> list[str]:
    if "distances" not in tables:
        return []
    table = tables["distances"]
    failing = table[table.reason != ""].drop_duplicates(["depth", "method"])
    return PROSE.paragraphs("findings", rows=select(table, region="data"), failing=failing)
