"""Whether the paper's prior gives the target's functions, and which prior does."""

from bnnexp.experiments.warping.claims import BETTER_PRIORS, NO_GP
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.settings import paper_name
from bnnexp.report.priors import prior_label
from bnnexp.report.words import by_verdict, span
from bnnexp.runner.claims import Claim
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    errors = tables["measures"].groupby(["prior", "row"]).error.mean().unstack("prior")
    target = "the target's functions" if config.kind else "a Gaussian process"
    lead = by_verdict(
        claims["nearer_than_standard_gp" if config.kind not in NO_GP else "nearer_than_standard_implicit"],
        f"The paper's learned prior is nearer to {target} than N(0, I), as it says.",
        f"The paper's learned prior is no nearer to {target} than N(0, I).",
        f"The paper's learned prior is not shown to be nearer to {target} than N(0, I).",
    )
    patterns = [
        claim for case in errors.index if (claim := claims.get(f"nearer_than_rescaled_{paper_name(case)}"))
    ]
    better = sum(claim.verdict == "supported" for claim in patterns)
    shape = f" Size aside, its pattern is the better at every setting for {better} of {len(patterns)} GPs."
    best = errors[BETTER_PRIORS].mean(skipna=False).fillna(float("inf")).idxmin()
    nearer = (errors[best] < errors["diagonal"] / 2).all()
    return [
        lead + (shape if patterns else ""),
        f"Our own priors {'come' if nearer else 'do not always come'} much nearer to the target's functions. "
        f"Their covariance is off by {span(100 * errors['diagonal'])}% under the paper's prior, and by "
        f"{span(100 * errors[best])}% under our best, the {prior_label(str(best))}.",
    ]
