"""The warping paper's claims, each judged on the rows of this run."""

from dataclasses import replace

import pandas as pd

from bnnexp.experiments.warping.config import Config
from bnnexp.report.words import span
from bnnexp.runner.claims import Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.runner.tables import Tables

# Beyond these a fit is reported as poor.
POOR_MSE, POOR_ERROR = 0.05, 0.15
LEAST_TESTED = 2000  # with fewer draws, a weight that no test flags may only have escaped them
BETTER_PRIORS = ["full", "low_rank", "mixture", "direct"]

UNSTATED = (
    "The paper gives no sizes, optimiser settings or kernel parameters, so the verdict is about ours, "
    "and about the rows of this run."
)
BY_EYE = "The paper compares pictures and names no measure; the measure and its threshold are ours. "
PENALTY = "Which weights reproduce a function depends on the training; penalty=0 removes our penalty. "
PAIRS = (
    BY_EYE + "It calls the relation approximate and gives no prior, so each activation takes the best of "
    "twelve mean-field priors. It leaves the kernels' length scales free too: ours are fixed, and the errors "
    "depend on them, so a pair that is far apart here may be close at another scale."
)
PAIRS_ALIKE = Rule(
    "pairs_alike",
    "Paired activations and kernels give more alike functions than other pairings do",
    "the mean covariance error of the six pairs over that of the other pairings",
    below=1,
    note=PAIRS,
)
PAIRS_CLOSE = Rule(
    "pairs_all_close",
    "At our length scales, every paired activation gives functions like its kernel's",
    "the largest covariance error of the six pairs",
    below=0.3,
    note=PAIRS,
)
FITS = Rule(
    "hypernetwork_fits",
    "The hypernetwork fits held-out functions",
    "the worst row's mean squared error over its target's variance",
    below=POOR_MSE,
    note=BY_EYE + UNSTATED,
)
SLOPE = Rule(
    "linear_slope",
    "The linear check recovers the slope's prior, N(0, 1)",
    "the standard deviation of the slope",
    above=0.95,
    below=1.05,
    note=BY_EYE + UNSTATED,
)
BIAS = Rule(
    "linear_bias",
    "The linear check recovers lines through the origin",
    "the root mean square of the bias",
    below=0.05,
    note=BY_EYE + UNSTATED,
)
SHAPES = {
    column: Rule(
        f"weights_{column}",
        f"The weights that reproduce a target are {shape}",
        f"the mean over rows of the share of weights that a 1% test finds {shape}",
        above=0.5,
        note="The paper says so of every histogram that it shows; we ask it of most weights. "
        + PENALTY
        + UNSTATED,
    )
    for column, shape in (("heavy_tailed", "heavy-tailed"), ("skewed", "skewed"))
}
MULTIMODAL = Rule(
    "weights_multimodal",
    "In some row, weights are multimodal",
    "the largest share in any row of weights that a 1% test finds multimodal",
    above=0.02,
    note="The paper says only that one column appears multimodal. " + PENALTY + UNSTATED,
)
COVARY = Rule(
    "adjacent_weights_covary",
    "Adjacent weights covary",
    "the least row's mean absolute correlation of adjacent weights, less that of independent Gaussians,",
    above=0.1,
    note=BY_EYE + PENALTY + UNSTATED,
)
CONTROLS = {
    "standard": ("N(0, I)", BY_EYE),
    "rescaled": (
        "N(0, I) with its output rescaled",
        "The paper does not make this comparison. The control gets the best scale and the prior keeps its "
        "own; the column shape_error compares them with scale set aside. ",
    ),
}
NEARER = {
    (control, gp): Rule(
        f"nearer_than_{control}_{'gp' if gp else 'implicit'}",
        f"For {'GP targets' if gp else 'an implicit target'}, the diagonal prior is nearer than {words}",
        f"the worst row's covariance error of diagonal over that of {control}",
        below=1,
        note=note + PENALTY + UNSTATED,
    )
    for control, (words, note) in CONTROLS.items()
    for gp in (True, False)
}
DISTANCE = "mean Kolmogorov distance of the diagonal prior's marginals from a fitted normal"
NORMAL = Rule(
    "marginals_normal_gp",
    "For GP targets, the diagonal prior's marginals are roughly normal",
    f"the worst row's {DISTANCE}",
    below=0.05,
    note=BY_EYE + "It is about their shape and not their width. " + PENALTY + UNSTATED,
)
NOT_NORMAL = replace(
    NORMAL,
    id="marginals_not_normal_abs",
    statement="For the absolute values, the diagonal prior's marginals are not normal",
    statistic=f"the {DISTANCE}",
    above=NORMAL.below,
    below=float("inf"),
)


def _across_rows(values: pd.Series, how: str, lacking: str = "") -> Estimate:
    """From a value for each (row, repeat), one for each repeat. A row's NaN is never passed over."""
    if values.empty:
        return unavailable(lacking)
    return over_repeats(values.unstack("row").agg(how, axis=1, skipna=False))


def _of_kind(table: pd.DataFrame, *kinds: str) -> pd.Series:
    return table["row"].str.split("_", n=1).str[1].isin(kinds)


def _paper_checks(tables: Tables) -> list[Claim]:
    if "linear_check" not in tables:
        lacking = unavailable("it is checked with the paper's rows, not with a row of your own")
        return [rule.judge(lacking) for rule in (PAIRS_ALIKE, PAIRS_CLOSE, SLOPE, BIAS)]
    errors, line = tables["pair_errors"], tables["linear_check"]
    paired, others = (errors[errors["paired"] == flag].groupby("repeat")["error"] for flag in (True, False))
    return [
        PAIRS_ALIKE.judge(over_repeats(paired.mean() / others.mean())),
        PAIRS_CLOSE.judge(over_repeats(paired.max())),
        SLOPE.judge(over_repeats(line["slope_sd"])),
        BIAS.judge(over_repeats((line["bias_mean"] ** 2 + line["bias_sd"] ** 2) ** 0.5)),
    ]


def _weight_claims(summary: pd.DataFrame) -> list[Claim]:
    by_source = summary.set_index(["source", "row", "repeat"]).sort_index()
    weights, control = by_source.loc["hypernetwork"], by_source.loc["gaussian"]
    draws = summary["draws"].min()
    weak = (
        f"the tests had {draws} draws of the weights, and need {LEAST_TESTED:,}"
        if draws < LEAST_TESTED
        else ""
    )
    return [
        *(rule.judge(_across_rows(weights[name], "mean").with_reason(weak)) for name, rule in SHAPES.items()),
        MULTIMODAL.judge(_across_rows(weights["multimodal"], "max").with_reason(weak)),
        COVARY.judge(_across_rows((weights - control)["adjacent_correlation"], "min")),
    ]


def _prior_claims(measures: pd.DataFrame) -> list[Claim]:
    def column(rows: pd.Series, prior: str, name: str) -> pd.Series:
        return measures[rows & (measures["prior"] == prior)].set_index(["row", "repeat"])[name]

    implicit, claims = _of_kind(measures, "abs", "curves"), []
    for (control, gp), rule in NEARER.items():
        rows = ~implicit if gp else implicit
        ratio = column(rows, "diagonal", "error") / column(rows, control, "error")
        claims.append(rule.judge(_across_rows(ratio, "max", "the run has no such target")))
    for rule, rows in ((NORMAL, ~implicit), (NOT_NORMAL, _of_kind(measures, "abs"))):
        distances = column(rows, "diagonal", "normal_distance")
        claims.append(rule.judge(_across_rows(distances, "max", "the run has no such target")))
    return claims


def check(config: Config, tables: Tables) -> list[Claim]:
    fits = _across_rows(tables["hypernetwork"].set_index(["row", "repeat"])["relative_mse"], "max")
    weights, priors = _weight_claims(tables["weight_summary"]), _prior_claims(tables["measures"])
    return [*_paper_checks(tables), FITS.judge(fits), *weights, *priors]


def _poor_fits(config: Config, tables: Tables, best: pd.Series) -> list[str]:
    """What to raise: the network where it misses the functions, else what summarises its weights."""
    if config.budget == "smoke":
        return ["At budget=smoke the fits are barely trained: do not use these priors."]
    mse = tables["hypernetwork"].query("repeat == 0").set_index("row")["relative_mse"]
    # Few curves span few directions, so their held-out error says nothing against the network.
    missed = mse[~(mse <= POOR_MSE) & (config.kind != "curves")]
    rebuilt = tables["covariance_error"].query("prior == 'reconstruction'").set_index("row")["error"]
    unfit = missed.index.union(rebuilt.index[~(rebuilt <= POOR_ERROR)])
    if len(unfit):
        grid = "; inputs=grid also fits better" if config.inputs == "random" else ""
        keys = "depth, width and steps" if config.depth < 2 else "width and steps"
        return [
            f"The network cannot fit {', '.join(unfit)} well (held-out squared error {span(mse[unfit])} of "
            f"the variance): raise {keys}, or narrow interval{grid}."
        ]
    poor = ", ".join(best.index[~(best <= POOR_ERROR)])
    return [f"No prior is within {POOR_ERROR} for {poor}: raise components, rank or steps."] if poor else []


def findings(config: Config, tables: Tables) -> list[str]:
    errors = tables["covariance_error"].pivot(index="row", columns="prior", values="error")
    better = errors[BETTER_PRIORS].fillna(float("inf"))
    best, names = better.min(axis=1), better.idxmin(axis=1)
    failed = int(tables["measures"]["error"].isna().sum())
    lines = [
        f"Covariance error: the paper's diagonal prior {span(errors['diagonal'])}, N(0, I) "
        f"{span(errors['standard'])}, N(0, I) rescaled {span(errors['rescaled'])}."
        + (f" {failed} of the errors over all repeats are NaN." if failed else ""),
        "Best saved prior: " + ", ".join(f"{row}_{names[row]} ({best[row]:.2g})" for row in best.index) + ".",
    ]
    if "generalisation" in tables:
        trial = tables["generalisation"].set_index("prior")
        fitted, held_out, floor = (
            trial.loc["target", c] for c in ("fitted_curves", "held_out_curves", "error")
        )
        advice = " More curves would narrow that gap." if floor > POOR_ERROR else ""
        lines.append(
            f"Those errors are against the curves that were fitted. Refitted to {fitted} of them, its error "
            f"on the other {held_out} is {trial.loc[names.iloc[0], 'error']:.2g}, where the {fitted} "
            f"curves themselves reach {floor:.2g}.{advice}"
        )
    return lines + _poor_fits(config, tables, best)
