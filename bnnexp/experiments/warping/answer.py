"""Whether the paper's prior gives the target's functions, and which prior does."""

from collections import defaultdict
from typing import Any

from bnnexp.claims import Claim
from bnnexp.experiments.warping.claims import BETTER_PRIORS, NO_GP, Lead, leads
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.settings import paper_name
from bnnexp.runner.tables import Tables


def _row(own: Lead, everywhere: list[Lead]) -> dict[str, Any]:
    """A case's errors at the run's own setting and, for each verdict, the settings that give it."""
    as_learned, rescaled_too = defaultdict(list), defaultdict(list)
    for lead in everywhere:
        if paper_name(lead.case) == paper_name(own.case):
            as_learned[lead.as_learned].append(lead.setting)
            rescaled_too[lead.rescaled_too].append(lead.setting)
    return vars(own) | {"as_learned": dict(as_learned), "rescaled_too": dict(rescaled_too)}


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    kind, found = "implicit" if config.kind in NO_GP else "gp", leads(config, tables)
    judged = [lead for lead in found if config.kind or not lead.case.endswith(NO_GP)]
    own_setting = found[0].setting
    errors = tables["measures"].groupby(["prior", "row"]).error.mean().unstack("prior")
    best = errors[BETTER_PRIORS].mean(skipna=False).fillna(float("inf")).idxmin()
    return PROSE.paragraphs(
        "answer",
        target="its target" if config.kind else "a Gaussian process",
        unscaled=claims[f"nearer_than_standard_{kind}"].verdict,
        scaled=claims[f"nearer_than_scaled_{kind}"].verdict,
        survives=any(lead.as_learned == "supported" for lead in judged),
        has_bump=any(lead.case != paper_name(lead.case) for lead in found),
        own_setting=own_setting,
        rows=[_row(lead, found) for lead in found if lead.setting == own_setting],
        best=best,
        best_errors=errors[best],
        much_nearer=(errors[best] < errors["diagonal"] / 2).all(),
    )
