"""The claims about the curve that the paper's own protocol gives, whatever its chains' mixing."""

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, over_repeats
from bnnexp.experiments.hmc_kl.claims import depths
from bnnexp.experiments.hmc_kl.claims.depths import DEEP, SHALLOW, ends, fall, ratio
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import activation
from bnnexp.runner.tables import Tables, select

# On chains with a known answer the null misses the KL by a few percent, so a smaller excess means nothing.
NULL_TOLERANCE = 0.05
# A fall is the sampler's when the null, in proportion, falls by more than this share of it.
SAMPLERS_SHARE = 0.5

NOTE = (
    "Section 5.2 and Figure 6. This is about the estimate from the paper's 1,000 draws, and not about the "
    "posterior. The paper does not state its greatest depth, the covariance ridge or the chains' starting "
    "points; each changes it."
)


def _unfit(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "the paper protocol was not run"
    spans = rows.depth.min() <= SHALLOW and rows.depth.max() >= DEEP
    return "" if spans else f"the run does not span depths {SHALLOW} to {DEEP}"


def _dominant_ratio(rows: pd.DataFrame, chains: pd.DataFrame) -> Estimate:
    estimate = ratio(select(rows, fit="dominant"), "kl")
    if reason := _unfit(rows):
        return estimate.with_reason(reason)
    null = ratio(select(rows, fit="single"), "kl_null").value
    if estimate.value < 0.5 and not 1 - null <= SAMPLERS_SHARE * (1 - estimate.value):
        shallow, deep = ends(chains[chains.depth.isin(rows.depth)], "acceptance")
        return estimate.with_reason(
            f"the KL falls to {estimate.value:.0%}, but the fall is the sampler's: with all correlations "
            f"removed it still falls to {null:.0%}, as acceptance goes from {shallow.mean():.0%} to "
            f"{deep.mean():.0%}"
        )
    return estimate


def _excess_fall(single: pd.DataFrame) -> Estimate:
    if single.depth.nunique() < 2:
        return Estimate()
    own, nulls = fall(single, "kl"), fall(single, "kl_null")
    # A null that rises must not lend a fall to a curve that has none.
    return over_repeats((own if nulls.mean() < 0 else own - nulls) / ends(single, "kl")[0].mean())


def curve_claims(config: Config, tables: Tables, slope: float) -> list[Claim]:
    kl, chains = (select(tables[name], protocol="paper", slope=slope) for name in ("kl", "chains"))
    halves = Rule(
        f"dominant_halves_slope_{slope:g}",
        "Depth more than halves the KL between the mean-field and full-covariance fits, as measured by the "
        f"paper's short HMC chains ({activation(config, slope)} networks).",
        "the dominant mode's mean KL at the greatest depth over that at the least",
        below=0.5,
        note=NOTE,
        source="paper",
        untried="another ridge or other starting points",
    )
    exceeds = Rule(
        f"fall_exceeds_null_slope_{slope:g}",
        "In the paper's short HMC chains, the KL falls further with depth than it does once all correlations "
        f"between weights are removed from the draws ({activation(config, slope)} networks).",
        "the fall of one Gaussian's KL from the least depth to the greatest, less any fall without "
        "correlations, as a share of the KL at the least depth,",
        above=NULL_TOLERANCE,
        note="The draws without correlations keep each chain's rejected proposals and each weight's "
        "slowness, so a fall that they share comes from the sampler. The paper has no such control.",
    )
    return [
        depths.judge_at_open_depths(halves, kl, lambda rows: _dominant_ratio(rows, chains)),
        exceeds.judge(_excess_fall(select(kl, fit="single")).with_reason(_unfit(kl))),
    ]
