"""Whether a learned prior reaches the posterior, with the prior's error apart from the method's."""

from typing import Any

from bnnexp.claims import Claim, Rule
from bnnexp.experiments.prior_transfer.claims import CORRELATED, POORLY, PRIOR_AT_FAULT
from bnnexp.experiments.prior_transfer.config import INFERENCES, Config
from bnnexp.experiments.prior_transfer.prose import PROSE
from bnnexp.runner.tables import Tables


def _over_cases(claims: dict[str, Claim], rule: Rule) -> dict[str, Any]:
    """The verdict on which all the targets that have one agree, if they do."""
    verdicts = [claim.verdict for claim in claims.values() if claim.id.startswith(rule.id)]
    decided = [verdict for verdict in verdicts if verdict != "inconclusive"]
    agreed = decided[0] if len(set(decided)) == 1 else ""
    return {"verdict": agreed, "decided": len(decided), "undecided": len(verdicts) - len(decided)}


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if len(config.inference) < len(INFERENCES):
        return []
    means = tables["transfer"].groupby(["prior", "inference", "row"])[["sd_ratio", "distance"]].mean()
    prior = next((name for name in CORRELATED if name in means.index), tables["transfer"].prior.iloc[0])
    return PROSE.paragraphs(
        "answer",
        at_fault=_over_cases(claims, PRIOR_AT_FAULT),
        distances={
            name: means.distance["diagonal", name] for name in INFERENCES if "diagonal" in means.index
        },
        poorly=_over_cases(claims, POORLY),
        own=config.is_own,
        prior=prior,
        kept={name: 100 * means.sd_ratio[prior, name] for name in INFERENCES},
    )
