"""The claims of section 2.2, and the question that it leaves to experiment."""

from dataclasses import replace

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.prose import PROSE
from bnnexp.experiments.in_between.targets import METHODS, STAGES, TIGHT_SD, UNDERFIT_RMSE
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.methods import style_of
from bnnexp.report.words import number
from bnnexp.runner.tables import Tables, select

EXISTENCE = (
    "The paper does not claim this: section 2.2 argues that such a posterior exists, not that training finds "
    "it. The verdict is about this width, prior and data."
)

CONSTRUCTION = Rule(
    "construction",
    "A mean-field network can express a predictive distribution with two modes, whose shape changes with x.",
    f"the largest Kolmogorov–Smirnov distance over five inputs, at a weight spread of {TIGHT_SD:g},",
    below=0.05,
    note="Section 2.2. The network is fitted to a known target and not by VI. The paper expects its ELBO to "
    "be poor.",
    source="paper",
    untried="a larger network",
)
UNCERTAIN = Rule(
    "gap_uncertainty",
    "Training a deep mean-field network makes it more uncertain in a gap in the data than on the data.",
    "its standard deviation in the gap over that on the data, at the greatest depth,",
    above=2,
    note=EXISTENCE,
)
LIKE_POSTERIOR = Rule(
    "gap_like_posterior",
    "In a gap in the data, a trained deep mean-field network is at least half as uncertain as the posterior.",
    "its standard deviation in the gap over that of NUTS, at the greatest depth,",
    above=0.5,
    note=EXISTENCE,
)
OBJECTIVE = Rule(
    "objective_prefers_narrow",
    "It is the ELBO, and not a poor start, that makes mean-field too sure in the gap: started with the "
    "posterior's uncertainty, training gives it up as the ELBO rises.",
    "the trained standard deviation in the gap over that of NUTS, at the greatest depth,",
    below=LIKE_POSTERIOR.above,
    note="It rules out the starts that were built here, and not every mean-field network that is "
    "uncertain in the gap.",
)


def _tight(tables: Tables) -> pd.DataFrame:
    """Each repeat's worst input."""
    rows = select(tables["construction"], weight_sd=TIGHT_SD)
    return rows.groupby("repeat")[["ks", "kl"]].agg(lambda values: values.max(skipna=False))


def _deepest(fits: pd.DataFrame, method: str) -> pd.DataFrame:
    return select(fits, method=method, depth=fits["depth"].max())


def _underfit(fits: pd.DataFrame) -> pd.Series:
    """Fits that are not finite count too."""
    return ~(fits["rmse"] <= UNDERFIT_RMSE)


def _unsound(fits: pd.DataFrame) -> str:
    """Why these fits allow no verdict. None is left out: the slowest to settle may have the best ELBO."""
    counts = {"had not converged: raise steps": ~fits["converged"], "miss the data": _underfit(fits)}
    return "; ".join(
        f"{bad.sum()} of {len(fits)} repeats {what}" for what, bad in counts.items() if bad.any()
    )


def _by_method(fits: pd.DataFrame, values: pd.Series) -> dict[str, str]:
    """Each method's mean value at the greatest depth, with any caveat."""
    found = {}
    for method in METHODS:
        own = _deepest(fits, method)
        caveat = " (misses the data)" if _underfit(own).any() else ""
        caveat = caveat if own["converged"].all() else " (not converged)"
        found[method] = f"{number(values[own.index].mean())}{caveat}"
    return found


def _judge_repeats(rule: Rule, fits: pd.DataFrame, values: pd.Series, reason: str = "") -> Claim:
    if fits["depth"].max() < 2:
        return rule.judge(unavailable("needs a depth of 2 or more"))
    repeats = _deepest(fits, "meanfield")
    best = values[repeats["elbo"].fillna(float("-inf")).idxmax()]
    each = ", ".join(f"{style_of(method).label} {own}" for method, own in _by_method(fits, values).items())
    note = f"{rule.note} By method: {each}; the best ELBO's repeat has {number(best)}."
    estimate = over_repeats(values[repeats.index]).with_reason(_unsound(repeats)).with_reason(reason)
    return replace(rule, note=note).judge(estimate)


def stages(tables: Tables) -> list[pd.DataFrame]:
    """The deepest fits that start from the construction, before and after training."""
    rows = tables["from_construction"]
    return [select(rows, depth=rows.depth.max(), stage=stage).set_index("repeat") for stage in STAGES]


def _objective(tables: Tables, nuts_sd: float) -> Estimate:
    if "from_construction" not in tables:
        return unavailable("needs a depth of 2 or more")
    before, after = stages(tables)
    found = over_repeats(after.sd_gap / nuts_sd).with_reason(_unsound(after))
    if poor := (_underfit(before) | ~(before.sd_gap > LIKE_POSTERIOR.above * nuts_sd)).sum():
        return found.with_reason(f"{poor} of {len(before)} starts miss the data or lack the uncertainty")
    return found.with_reason("" if (after.elbo > before.elbo).all() else "training did not raise every ELBO")


def check(config: Config, tables: Tables) -> list[Claim]:
    fits, nuts = tables["gap"], _deepest(tables["gap"], REFERENCE).iloc[0]
    unmixed = "" if nuts["converged"] else nuts["warnings"]
    return [
        CONSTRUCTION.judge(over_repeats(_tight(tables)["ks"])),
        _judge_repeats(UNCERTAIN, fits, fits["sd_ratio"]),
        _judge_repeats(LIKE_POSTERIOR, fits, fits["sd_gap"] / nuts["sd_gap"], unmixed),
        OBJECTIVE.judge(_objective(tables, nuts["sd_gap"]).with_reason(unmixed)),
    ]


def findings(config: Config, tables: Tables) -> list[str]:
    fits = tables["gap"]
    nuts, vi = fits[fits["method"] == REFERENCE], fits[fits["method"] != REFERENCE]
    return PROSE.paragraphs(
        "findings",
        tight=_tight(tables).mean(skipna=False),
        depth=fits["depth"].max(),
        ratios=_by_method(fits, fits["sd_ratio"]),
        fits=len(vi),
        unconverged=(~vi["converged"]).sum(),
        underfit=_underfit(vi).sum(),
        unmixed=nuts.loc[~nuts["converged"], "depth"].tolist(),
        total=tables["chains"][["transitions", "divergences", "depth_limit_hits"]].sum(),
    )
