"""Whether a learned prior reaches the posterior, with the prior's error apart from the method's."""

import pandas as pd

from bnnexp.claims import Claim
from bnnexp.experiments.prior_transfer.claims import CORRELATED
from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.report.words import by_verdict, prior_label, span, unanimous
from bnnexp.runner.tables import Tables


def _over_cases(claims: dict[str, Claim], name: str, holds: str, fails: str, unsettled: str) -> str:
    """The sentence that fits the verdicts of all targets, or of those that have one."""
    own = [claim for claim in claims.values() if claim.id.startswith(name)]
    decided = [claim for claim in own if claim.verdict != "inconclusive"]
    sentence = by_verdict(agreed := unanimous(decided), holds, fails, unsettled)
    if agreed and len(decided) < len(own):
        return f"{sentence} ({len(decided)} of the {len(own)} GPs; otherwise there is no verdict)."
    return f"{sentence}."


def _of_the_prior(distances: pd.Series, claims: dict[str, Claim]) -> list[str]:
    if "diagonal" not in distances.index:
        return []
    lead = _over_cases(
        claims,
        "prior_at_fault",
        "Better inference does not rescue the paper's prior: exact sampling misses the GP's posterior about "
        "as far as mean-field does",
        "Under the paper's prior, exact sampling comes clearly nearer to the Gaussian process than "
        "mean-field does",
        "Under the paper's prior, it is not settled how much of the posterior's error is the prior's own",
    )
    exact, meanfield = (span(distances["diagonal", name]) for name in ("nuts", "meanfield"))
    return [
        f"{lead} Exact sampling ends {exact} standard deviations from the GP's posterior, and mean-field "
        f"{meanfield}."
    ]


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if len(config.inference) < 3:
        return []
    means = tables["transfer"].groupby(["prior", "inference", "row"])[["sd_ratio", "distance"]].mean()
    prior = next((name for name in CORRELATED if name in means.index), tables["transfer"].prior.iloc[0])
    lead = _over_cases(
        claims,
        "poorly_transmitted",
        "Mean-field passes a prior's uncertainty on poorly, as the paper admits",
        "Mean-field has about the spread of exact sampling under the same prior",
        "Whether mean-field's spread differs from that of exact sampling is not settled",
    )
    meanfield, full, exact = (
        span(100 * means.sd_ratio[prior, name]) for name in ("meanfield", "whitened", "nuts")
    )
    return [
        *_of_the_prior(means.distance, claims),
        f"{lead} Under the {prior_label(prior)} it keeps {meanfield}% of the exact GP's uncertainty, where a "
        f"full covariance keeps {full}% and exact sampling {exact}%.",
    ]
