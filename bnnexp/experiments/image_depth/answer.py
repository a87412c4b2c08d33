"""What mean-field's distances are, and which methods agree."""

from bnnexp.claims import Claim
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.image_depth.config import Config
from bnnexp.experiments.image_depth.prose import PROSE
from bnnexp.runner.tables import Tables, select


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if "distances" not in tables:
        return []
    rows = select(tables["distances"], region="data")
    agreeing = select(rows[rows.method != MEANFIELD], prediction_verdict="agrees")
    return PROSE.paragraphs(
        "answer",
        problem=config.problem,
        verdicts={claim.verdict for name, claim in claims.items() if name.startswith(MEANFIELD)},
        meanfield=select(rows, method=MEANFIELD),
        agreeing=list(agreeing.method),
        in_spread=list(select(agreeing, spread_verdict="agrees").method),
    )
