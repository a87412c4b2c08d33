"""Whether a learned prior reaches the posterior."""

from bnnexp.experiments.prior_transfer.claims import CORRELATED
from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.report.priors import prior_label
from bnnexp.report.words import by_verdict, span, unanimous
from bnnexp.runner.claims import Claim
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    spreads = tables["transfer"].groupby(["prior", "inference", "row"]).sd_ratio.mean()
    prior = next((name for name in CORRELATED if name in spreads.index), tables["transfer"].prior.iloc[0])
    if len(config.inference) < 3:
        return []
    lead = by_verdict(
        unanimous([claim for name, claim in claims.items() if name.startswith("poorly_transmitted")]),
        "Mean-field inference passes a learned prior on poorly, as the paper says.",
        "Mean-field inference passes the learned prior on about as well as exact sampling does.",
        "Whether mean-field inference passes a learned prior on poorly is not settled for every target.",
    )
    meanfield, full, exact = (span(100 * spreads[prior, name]) for name in ("meanfield", "whitened", "nuts"))
    return [
        f"{lead} Under the {prior_label(prior)} it keeps {meanfield}% of the exact GP's uncertainty, where a "
        f"full covariance keeps {full}% and exact sampling {exact}%."
    ]
