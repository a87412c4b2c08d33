"""The depth paper's claims on Iris. A split is a repeat, and the posteriors are compared within it."""

from dataclasses import replace

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.report.prose import Prose
from bnnexp.runner.tables import Tables, select

PROSE = Prose("bnnexp.experiments.iris_depth")

# Nats a test row: 1% in the geometric mean of the probability given to the true class.
MARGIN = 0.01
RANKINGS = {"test": "test cross-entropy", "elbo": "ELBO"}
# The values of the open settings, at which the paper's claims are judged. `crossover` is not among them,
# since it overrides the early stop that the paper states.
JUDGED = ("standard", "raw")
OPEN = (
    "It does not state its scaling, how its covariance is parameterised or how it ranks seeds. Splits share "
    "flowers, so the interval holds for Iris alone."
)

SHALLOW = Rule(
    "full_wins_shallow",
    "On Iris with one hidden layer, full covariance has a lower test cross-entropy than mean-field.",
    "mean-field's test cross-entropy less full covariance's at one hidden layer, in the best tenth of seeds,",
    above=0,
    note=f"Section 5.3. {OPEN}",
    source="paper",
)
DEEP = Rule(
    "meanfield_matches_deep",
    "On Iris with many hidden layers, mean-field matches or beats full covariance's test cross-entropy.",
    "mean-field's test cross-entropy less full covariance's at the greatest depth, in the best tenth of "
    "seeds,",
    below=MARGIN,
    note=f"Section 5.3 gives no margin; ours is {MARGIN} nats a row. {OPEN}",
    source="paper",
)
TRAINED = (
    "The paper has no experiment for it. This verdict is about the posteriors trained on Iris, which need "
    "not be at an optimum."
)
GAINED = "in nats, over the depths where full covariance has the higher ELBO,"
ELBO_RULES = {
    "from_log_likelihood": Rule(
        "elbo_gain_needs_likelihood",
        "Where full covariance has a higher ELBO than mean-field, its expected log-likelihood is higher too.",
        f"full covariance's expected log-likelihood less mean-field's, {GAINED}",
        above=0,
        note=f"The abstract and section 7. {TRAINED}",
        source="paper",
    ),
    "from_kl": Rule(
        "elbo_gain_is_likelihood",
        "Full covariance is further from the prior than mean-field, so all its gain in the ELBO comes from "
        "the expected log-likelihood.",
        f"mean-field's KL to the prior less full covariance's, {GAINED}",
        below=0,
        note="Section 2.1, which is stronger than the abstract. Its argument is exact while the means and "
        f"marginal variances are held fixed; training lets them differ. {TRAINED}",
        source="paper",
    ),
}


def differences(summary: pd.DataFrame, preset: str, ranking: str) -> pd.DataFrame:
    """Mean-field's test cross-entropy less full covariance's: splits by depths."""
    rows = select(summary, preset=preset, ranking=ranking)
    losses = rows.pivot(index="split", columns=["posterior", "depth"], values="test_cross_entropy")
    return losses["meanfield"] - losses["full"]


def _by_elbo(rule: Rule) -> Rule:
    return replace(
        rule,
        id=f"{rule.id}_by_elbo",
        statement=f"{rule.statement[:-1]}, with standardised inputs and seeds chosen by their ELBO.",
        note="One reading of the paper's claim that never looks at the test rows.",
        source="ours",
    )


def _difference(summary: pd.DataFrame, preset: str, ranking: str, depth: int) -> Estimate:
    kept = select(summary, preset=preset, ranking=ranking, depth=depth)
    if preset not in set(summary.preset):
        return unavailable(f"needs preset={preset}")
    if kept.empty:
        return unavailable("needs depth=1" if depth == 1 else "needs a depth above 1")
    collapsed = kept.collapsed.sum()
    return over_repeats(differences(summary, preset, ranking)[depth]).with_reason(
        f"{collapsed} of the {kept.kept.sum()} fits kept in all splits have collapsed" if collapsed else ""
    )


def _part_of_gain(gains: pd.DataFrame, preset: str, part: str) -> Estimate:
    if preset not in set(gains.preset):
        return unavailable(f"needs preset={preset}")
    gained = gains[(gains.preset == preset) & (gains.gain > 0)]
    if gained.empty:
        return unavailable("full covariance gained nothing in the ELBO")
    return over_repeats(gained.groupby("split")[part].mean())


def check(config: Config, tables: Tables) -> list[Claim]:
    summary, gains = tables["summary"], tables["elbo_gain"]
    presets, untried = (JUDGED, "") if "raw" in config.preset else (JUDGED[:1], "raw inputs (preset=raw)")
    readings = {
        f"preset={preset} with seeds ranked by {words}": (preset, ranking)
        for preset in presets
        for ranking, words in RANKINGS.items()
    }
    claims, by_elbo = [], []
    for rule, depth in ((SHALLOW, 1), (DEEP, max(2, *config.depth))):
        estimates = {name: _difference(summary, *reading, depth) for name, reading in readings.items()}
        claims.append(replace(rule, untried=untried).judge_over_settings(estimates))
        by_elbo.append(_by_elbo(rule).judge(_difference(summary, "standard", "elbo", depth)))
    claims += by_elbo
    for part, rule in ELBO_RULES.items():
        estimates = {f"preset={preset}": _part_of_gain(gains, preset, part) for preset in presets}
        claims.append(replace(rule, untried=untried).judge_over_settings(estimates))
    return claims


def findings(config: Config, tables: Tables) -> list[str]:
    seeds, kept = tables["cross_entropy"], select(tables["summary"], ranking="test")
    medians = kept.groupby(["preset", "depth", "posterior"]).test_cross_entropy.median()
    rows = [
        (preset, depth, medians[preset, depth].to_dict())
        for preset in config.presets
        for depth in config.depth
    ]
    return PROSE.paragraphs(
        "findings",
        rows=rows,
        kept_collapsed=kept.collapsed.any(),
        fits=len(seeds),
        failed=seeds.failed.sum(),
        collapsed=seeds.collapsed.sum(),
    )
