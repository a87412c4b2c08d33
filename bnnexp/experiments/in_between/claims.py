"""The claims of section 2.2, and the question that it leaves to experiment."""

from dataclasses import replace

import pandas as pd

from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.targets import TIGHT_SD, UNDERFIT_RMSE
from bnnexp.runner.claims import MIN_REPEATS, Claim, Rule, over_repeats, unavailable
from bnnexp.runner.tables import Tables

EXISTENCE = (
    "The paper argues that such a posterior exists, not that training finds it, and gives no experiment. "
    "The verdict is about this width, prior and data."
)

CONSTRUCTION = Rule(
    "construction",
    "A mean-field network can express a bimodal predictive whose shape changes with x.",
    f"the largest Kolmogorov–Smirnov distance over five inputs, at a weight spread of {TIGHT_SD:g},",
    below=0.05,
    note="The network is fitted to a known target and not by VI. The paper expects its ELBO to be poor.",
)
UNCERTAIN = Rule(
    "gap_uncertainty",
    "Depth lets trained mean-field VI be uncertain between two clusters of data.",
    "its standard deviation in the gap over that on the data, at the greatest depth,",
    above=2,
    note=EXISTENCE,
)
LIKE_POSTERIOR = Rule(
    "gap_like_posterior",
    "Deep mean-field VI is at least half as uncertain in the gap as the posterior.",
    "its standard deviation in the gap over that of NUTS, at the greatest depth,",
    above=0.5,
    note=EXISTENCE,
)


def _tight(tables: Tables) -> pd.DataFrame:
    """Each repeat's worst input."""
    rows = tables["construction"]
    return (
        rows[rows["weight_sd"] == TIGHT_SD].groupby("repeat")[["ks", "kl"]].agg(lambda s: s.max(skipna=False))
    )


def _deepest(fits: pd.DataFrame, method: str) -> pd.DataFrame:
    return fits[(fits["method"] == method) & (fits["depth"] == fits["depth"].max())]


def _underfit(fits: pd.DataFrame) -> pd.Series:
    """Fits that are not finite count too."""
    return ~(fits["rmse"] <= UNDERFIT_RMSE)


def _judge_restarts(rule: Rule, fits: pd.DataFrame, values: pd.Series, reason: str = "") -> Claim:
    """Over the restarts that converged and fit the data, which must be most of them."""
    if fits["depth"].max() < 2:
        return rule.judge(unavailable("needs a depth of 2 or more"))
    sound = fits["converged"] & ~_underfit(fits)
    count = f"{sound.sum()} of {len(fits)} restarts converged and fit the data"
    if sound.all() or (sound.sum() >= MIN_REPEATS and sound.mean() > 0.5):
        estimate, rule = (
            over_repeats(values[sound]),
            replace(rule, note=f"{rule.note} {count}; only those count."),
        )
    else:
        estimate = over_repeats(values).with_reason(f"only {count}: raise steps")
    return rule.judge(estimate.with_reason(reason))


def check(config: Config, tables: Tables) -> list[Claim]:
    fits, nuts = _deepest(tables["gap"], "meanfield"), _deepest(tables["gap"], "nuts").iloc[0]
    return [
        CONSTRUCTION.judge(over_repeats(_tight(tables)["ks"])),
        _judge_restarts(UNCERTAIN, fits, fits["sd_ratio"]),
        _judge_restarts(
            LIKE_POSTERIOR,
            fits,
            fits["sd_gap"] / nuts["sd_gap"],
            "" if nuts["converged"] else nuts["warnings"],
        ),
    ]


def _ratio(fits: pd.DataFrame) -> str:
    """The median over the fits that converged and fit the data."""
    sound = fits["sd_ratio"][fits["converged"] & ~_underfit(fits)]
    return f"{sound.median():.1f}" if len(sound) else "unknown"


def findings(config: Config, tables: Tables) -> list[str]:
    tight, fits, chains = _tight(tables).mean(skipna=False), tables["gap"], tables["chains"]
    ratios = [_ratio(_deepest(fits, method)) for method in ("meanfield", "full", "nuts")]
    nuts, vi = fits[fits["method"] == "nuts"], fits[fits["method"] != "nuts"]
    unmixed = ", ".join(str(depth) for depth in nuts.loc[~nuts["converged"], "depth"])
    return [
        f"The construction comes within a KS distance of {tight['ks']:.3f} of its target, for a KL to the "
        f"prior of {tight['kl']:,.0f} nats.",
        f"Standard deviation in the gap over that on the data, at depth {fits['depth'].max()}: mean-field "
        f"{ratios[0]}, full covariance {ratios[1]}, NUTS {ratios[2]} (medians of the converged fits).",
        f"Of {len(vi)} VI fits, {(~vi['converged']).sum()} have not converged and {_underfit(vi).sum()} "
        "miss the data or are not finite.",
        f"NUTS {f'has not mixed at depth {unmixed}' if unmixed else 'mixed at every depth'}; "
        f"{chains['divergences'].sum():,} of {chains['transitions'].sum():,} transitions diverged, and "
        f"{chains['depth_limit_hits'].sum():,} stopped at the limit on their length.",
    ]
