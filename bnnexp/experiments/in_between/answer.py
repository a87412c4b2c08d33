"""Whether mean-field can be, and is, uncertain in a gap."""

from bnnexp.claims import Claim
from bnnexp.experiments.in_between.claims import stages
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.prose import PROSE
from bnnexp.inference.methods import REFERENCE
from bnnexp.runner.tables import Tables, select


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    deepest = select(tables["gap"], depth=max(config.depth))
    fits, exact = (select(deepest, method=method) for method in ("meanfield", REFERENCE))
    moved = (
        [rows[["sd_gap", "elbo"]].mean() for rows in stages(tables)] if "from_construction" in tables else []
    )
    return PROSE.paragraphs(
        "answer",
        verdicts={name: claim.verdict for name, claim in claims.items()},
        fits=fits,
        exact=exact,
        moved=moved,
        width=config.width,
    )
