"""The depth paper's claims on Iris. A split is a repeat, and the posteriors are compared within it."""

from dataclasses import replace

import pandas as pd

from bnnexp.experiments.iris_depth.config import Config
from bnnexp.runner.claims import Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.runner.tables import Tables

# Nats a test row: 1% in the geometric mean of the probability given to the true class.
MARGIN = 0.01
RANKINGS = {"test": "test cross-entropy", "elbo": "ELBO"}
PRESETS = {"standard": "standard preset", "crossover": "crossover preset, searched for the paper's result"}
UNSTATED = (
    "The paper does not state its split, activation, batch size, scaling or how it ranks seeds; this verdict "
    "is about the standard preset. Splits share flowers, so the interval holds for Iris alone."
)

SHALLOW = Rule(
    "full_wins_shallow",
    "With one hidden layer, full covariance has a lower test cross-entropy than mean-field",
    "mean-field's test cross-entropy less full covariance's at one hidden layer",
    above=0,
    note=UNSTATED,
)
DEEP = Rule(
    "meanfield_matches_deep",
    "In a deeper network, mean-field matches full covariance's test cross-entropy",
    "mean-field's test cross-entropy less full covariance's at the greatest depth",
    above=-MARGIN,
    below=MARGIN,
    note=f"The margin of {MARGIN} nats a row is ours: the paper gives none. {UNSTATED}",
)
ELBO_GAIN = Rule(
    "elbo_gain_is_likelihood",
    "Any gain of full covariance in the ELBO comes from the expected log-likelihood, not the KL to the prior",
    "mean-field's KL to the prior less full covariance's, in nats, over the depths where full covariance "
    "has the higher ELBO,",
    below=0,
    note="The paper's argument is exact when the means and marginal variances are held fixed: correlation "
    "then only raises the KL. This verdict is about trained posteriors, whose marginals are free to differ, "
    "and which stop by the paper's rule, not necessarily at an optimum.",
)


def differences(summary: pd.DataFrame, preset: str, ranking: str) -> pd.DataFrame:
    """Mean-field's test cross-entropy less full covariance's: splits by depths."""
    rows = summary[(summary.preset == preset) & (summary.ranking == ranking)]
    losses = rows.pivot(index="split", columns=["posterior", "depth"], values="test_cross_entropy")
    return losses["meanfield"] - losses["full"]


def _ranked(rule: Rule, ranking: str) -> Rule:
    chosen = f"the best tenth of seeds by {RANKINGS[ranking]}"
    return replace(
        rule,
        id=rule.id if ranking == "test" else f"{rule.id}_by_{ranking}",
        statement=f"{rule.statement} ({chosen})",
        statistic=f"{rule.statistic}, for {chosen},",
    )


def _difference(config: Config, summary: pd.DataFrame, ranking: str, depth: int) -> Estimate:
    if depth not in config.depth:
        return unavailable("needs depth=1" if depth == 1 else "needs a depth above 1")
    estimate = over_repeats(differences(summary, "standard", ranking)[depth])
    kept = summary[(summary.preset == "standard") & (summary.ranking == ranking) & (summary.depth == depth)]
    collapsed = kept.collapsed.sum()
    return estimate.with_reason(
        f"{collapsed} of the {kept.kept.sum()} kept seeds collapsed" if collapsed else ""
    )


def _kl_saving(gains: pd.DataFrame) -> Estimate:
    gained = gains[(gains.preset == "standard") & (gains.gain > 0)]
    if gained.empty:
        return unavailable("full covariance gained nothing in the ELBO")
    return over_repeats(gained.groupby("split").from_kl.mean())


def check(config: Config, tables: Tables) -> list[Claim]:
    if "standard" not in config.preset:
        rules = [*(_ranked(rule, ranking) for ranking in RANKINGS for rule in (SHALLOW, DEEP)), ELBO_GAIN]
        return [rule.judge(unavailable("no verdict rests on the crossover preset")) for rule in rules]
    claims = []
    for ranking in RANKINGS:
        shallow, deep = (
            _difference(config, tables["summary"], ranking, depth) for depth in (1, max(2, *config.depth))
        )
        if deep.high <= -MARGIN:
            deep = deep.with_reason("mean-field is better beyond the margin, which the paper allows for")
        claims += [_ranked(SHALLOW, ranking).judge(shallow), _ranked(DEEP, ranking).judge(deep)]
    return [*claims, ELBO_GAIN.judge(_kl_saving(tables["elbo_gain"]))]


def findings(config: Config, tables: Tables) -> list[str]:
    seeds, summary = tables["cross_entropy"], tables["summary"]
    lines = []
    for preset, rows in summary[summary.ranking == "test"].groupby("preset", sort=False):
        medians = rows.groupby(["depth", "posterior"]).test_cross_entropy.median()
        pairs = (
            f"{medians[d, 'meanfield']:.3f} / {medians[d, 'full']:.3f} at depth {d}" for d in config.depth
        )
        lines.append(
            "Test cross-entropy, mean-field / full, of the best tenth "
            f"(median over splits; {PRESETS[preset]}): {', '.join(pairs)}."
        )
    counts = f"{seeds.failed.sum()} failed with a NaN and {seeds.collapsed.sum()} collapsed (lost a class)"
    return [*lines, f"Of {len(seeds):,} fits, {counts}."]
