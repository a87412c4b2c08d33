"""The claims of the depth paper's section 5.2, and ours beside them."""

from bnnexp.claims import Claim
from bnnexp.experiments.hmc_kl.claims.curve import curve_claims
from bnnexp.experiments.hmc_kl.claims.posterior import symmetric_claims
from bnnexp.experiments.hmc_kl.claims.summary import findings
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.runner.tables import Tables

__all__ = ["check", "findings"]


def check(config: Config, tables: Tables) -> list[Claim]:
    claims = []
    for slope in config.slopes_of("paper"):
        claims += curve_claims(config, tables, slope)
    # If full_size was not run it keeps its claims, but not one for each slope of the other protocol.
    for slope in config.slopes_of("full_size") if "full_size" in config.protocol else [0.0]:
        claims += symmetric_claims(config, tables, slope)
    return claims
