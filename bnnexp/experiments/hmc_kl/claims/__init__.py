"""The claims of the depth paper's section 5.2, and ours beside them."""

from bnnexp.claims import Claim
from bnnexp.experiments.hmc_kl.claims.curve import curve_claims
from bnnexp.experiments.hmc_kl.claims.posterior import controlled_claims, symmetric_claims
from bnnexp.experiments.hmc_kl.claims.summary import findings
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.runner.tables import Tables

__all__ = ["check", "findings"]


def check(config: Config, tables: Tables) -> list[Claim]:
    claims = []
    for slope in config.slopes_of("paper"):
        claims += curve_claims(config, tables, slope)
    for protocol in ("full_size", "one_width"):
        # A protocol that was not run keeps its rows, but not one for each slope of the others.
        for slope in config.slopes_of(protocol) if protocol in config.protocol else [0.0]:
            claims += symmetric_claims(tables, protocol, slope)
    for prior in sorted(config.prior):
        claims += controlled_claims(tables, prior)
    return claims
