"""Whether the paper's prior gives the target's functions, and which prior does."""

import pandas as pd

from bnnexp.claims import Claim
from bnnexp.experiments.warping.claims import BETTER_PRIORS, NO_GP, by_setting
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.report.words import by_verdict, prior_label, span
from bnnexp.runner.tables import Tables


def _wins(measures: pd.DataFrame) -> list[int]:
    """The rows in which the learned prior beats N(0, I): with that rescaled, and with both rescaled."""
    means = measures.groupby(["prior", "row"])[["error", "shape_error"]].mean()
    contests = ("error", "rescaled"), ("shape_error", "standard")
    return [int((means[name]["diagonal"] < means[name][control]).sum()) for name, control in contests]


def _contests(tables: Tables, rows: int) -> str:
    scaled, both = _wins(tables["measures"])
    return (
        f"its covariance beats the rescaled N(0, I) for {scaled} of {rows} target{'s' * (rows > 1)}, and for "
        f"{both} if it is rescaled too"
    )


def _against_standard(config: Config, tables: Tables, claims: dict[str, Claim]) -> str:
    kind = "implicit" if config.kind in NO_GP else "gp"
    target = "its target" if config.kind else "a Gaussian process"
    lead = by_verdict(
        claims[f"nearer_than_standard_{kind}"],
        by_verdict(
            claims[f"nearer_than_scaled_{kind}"],
            f"The paper's learned prior is nearer to {target} than N(0, I), as it says, even with that "
            "rescaled.",
            f"The paper's learned prior is nearer to {target} than N(0, I), but not once the functions of "
            "N(0, I) are given the right amplitude.",
            f"The paper's learned prior is not shown to be nearer to {target} than a rescaled N(0, I).",
        ),
        f"The paper's learned prior is no nearer to {target} than N(0, I).",
        f"The paper's learned prior is not shown to be nearer to {target} than N(0, I).",
    )
    rows = tables["measures"]["row"].nunique()
    text = f"{lead} At this run's settings {_contests(tables, rows)}."
    if (theirs := by_setting(config, tables).get(AUTHORS, tables)) is not tables and len(theirs["measures"]):
        text += f" At {AUTHORS} {_contests(theirs, rows)}."
    return text


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    errors = tables["measures"].groupby(["prior", "row"]).error.mean().unstack("prior")
    best = errors[BETTER_PRIORS].mean(skipna=False).fillna(float("inf")).idxmin()
    nearer = (errors[best] < errors["diagonal"] / 2).all()
    return [
        _against_standard(config, tables, claims),
        f"Other priors from the same hypernetwork {'come' if nearer else 'do not always come'} much nearer "
        f"to the functions that they imitate. At this run's settings the {prior_label(str(best))} misses "
        f"their covariance by {span(100 * errors[best])}%, and the paper's diagonal prior by "
        f"{span(100 * errors['diagonal'])}%.",
    ]
