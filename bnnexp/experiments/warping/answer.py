"""Whether the paper's prior gives the target's functions, and which prior does."""

from collections import Counter

from bnnexp.claims import Claim
from bnnexp.experiments.warping.claims import BETTER_PRIORS, NO_GP, leads
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.runner.tables import Tables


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
        own_setting=own_setting,
        rows=[lead for lead in found if lead.setting == own_setting],
        standard=errors["standard"],
        wins=Counter(
            own.setting for own in found if own.setting != own_setting and own.as_learned == "supported"
        ),
        best=best,
        best_errors=errors[best],
        much_nearer=(errors[best] < errors["diagonal"] / 2).all(),
    )
