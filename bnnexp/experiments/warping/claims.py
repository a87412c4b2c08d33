"""The warping paper's claims, judged on this run's cases and at the other settings that are listed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from bnnexp.claims import MIN_REPEATS, Claim, Estimate, Rule, Verdict, over_repeats, unavailable
from bnnexp.experiments.warping import rules
from bnnexp.experiments.warping.compute import settings_of
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.pairs import LENGTHSCALES
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.settings import OWN, paper_name
from bnnexp.experiments.warping.study import TESTED_DRAWS
from bnnexp.report.words import span
from bnnexp.runner.tables import Tables, select
from bnnexp.warping.cases import PAPER_CASES

POOR_ERROR = 0.15  # beyond it a fit is reported as poor
BETTER_PRIORS = ["full", "low_rank", "mixture", "direct"]
BY_SETTING = ("hypernetwork", "measures", "weight_summary")
NO_GP = ("abs", "curves")

# A value for each (case, repeat), from one setting's tables.
CaseStatistic = Callable[[Tables], pd.Series]


def by_setting(config: Config, tables: Tables) -> dict[str, Tables]:
    """The tables of each setting, the run's own first."""
    if config.kind or config.repeats < MIN_REPEATS:
        return {OWN: tables}
    own, others = settings_of(config)
    return {own: tables} | {
        setting: {name: select(tables[f"settings_{name}"], setting=setting) for name in BY_SETTING}
        for setting in others
    }


def _column(table: pd.DataFrame, name: str, **values: str) -> pd.Series:
    rows = select(table, **values) if values else table
    return rows.assign(row=rows["row"].map(paper_name)).set_index(["row", "repeat"])[name]


def _among(statistic: CaseStatistic, cases: str) -> CaseStatistic:
    """For `cases` "gp", "implicit", "abs" or one case's name."""

    def chosen(tables: Tables) -> pd.Series:
        values = statistic(tables)
        names = values.index.get_level_values("row")
        targets = pd.Index([name.split("_", 1)[1] for name in names])
        kinds = {"gp": ~targets.isin(NO_GP), "implicit": targets.isin(NO_GP), "abs": targets == "abs"}
        return values[kinds.get(cases, names == cases)]

    return chosen


def _estimate(tables: Tables, statistic: CaseStatistic, how: str) -> Estimate:
    """`how` makes one value of each repeat's cases. A case's NaN is never passed over."""
    values = statistic(tables)
    if values.empty:
        return unavailable("the run has no such target")
    return over_repeats(values.unstack("row").agg(how, axis=1, skipna=False))


def _in_every_case(
    rule: Rule, settings: dict[str, Tables], statistic: CaseStatistic, worst: str = "max"
) -> Claim:
    def judge(of: CaseStatistic) -> Claim:
        return rule.judge_over_settings({name: _estimate(own, of, worst) for name, own in settings.items()})

    claim = judge(statistic)
    if claim.verdict != "contradicted" or len(settings) == 1:
        return claim
    # The authors may have chosen a setting for each case.
    if any(judge(_among(statistic, case)).verdict == "contradicted" for case in PAPER_CASES):
        return claim
    return replace(
        claim, verdict="inconclusive", reason="some row fails at each setting, but no row at all of them"
    )


def _pair_claims(tables: Tables) -> Iterator[Claim]:
    def ratio(errors: pd.DataFrame) -> pd.Series:
        paired, others = (select(errors, paired=flag).groupby("repeat")["error"] for flag in (True, False))
        return paired.mean() / others.mean()

    def largest(errors: pd.DataFrame) -> pd.Series:
        return select(errors, paired=True).groupby("repeat")["error"].max()

    others = tables["settings_pair_errors"]
    errors = [tables["pair_errors"], *(select(others, lengthscale=scale) for scale in LENGTHSCALES[1:])]
    named = {f"length scale {scale:g}": own for scale, own in zip(LENGTHSCALES, errors, strict=True)}
    for rule, statistic in ((rules.PAIRS_ALIKE, ratio), (rules.PAIRS_CLOSE, largest)):
        yield rule.judge_over_settings({name: over_repeats(statistic(own)) for name, own in named.items()})


def _paper_checks(tables: Tables) -> list[Claim]:
    if "linear_check" not in tables:
        lacking = unavailable("it is checked with the paper's rows, not with a row of your own")
        unchecked = rules.PAIRS_ALIKE, rules.PAIRS_CLOSE, rules.SLOPE, rules.BIAS
        return [rule.judge(lacking) for rule in unchecked]
    line = tables["linear_check"]
    return [
        *_pair_claims(tables),
        rules.SLOPE.judge(over_repeats(line["slope_sd"])),
        rules.BIAS.judge(over_repeats((line["bias_mean"] ** 2 + line["bias_sd"] ** 2) ** 0.5)),
    ]


def _weight_claims(settings: dict[str, Tables]) -> Iterator[Claim]:
    def summary(name: str, tables: Tables, source: str = "hypernetwork") -> pd.Series:
        return _column(tables["weight_summary"], name, source=source)

    def share(tables: Tables, name: str, how: str) -> Estimate:
        estimate = _estimate(tables, partial(summary, name), how)
        draws = tables["weight_summary"]["draws"].min()
        too_few = f"the tests had {draws} draws of the weights, and need {TESTED_DRAWS:,}"
        return estimate.with_reason(too_few if draws < TESTED_DRAWS else "")

    def beyond_chance(tables: Tables) -> pd.Series:
        return summary("adjacent_correlation", tables) - summary("adjacent_correlation", tables, "gaussian")

    shares = [(rule, name, "mean") for name, rule in rules.SHAPES.items()]
    for rule, name, how in [*shares, (rules.MULTIMODAL, "multimodal", "max")]:
        yield rule.judge_over_settings({setting: share(own, name, how) for setting, own in settings.items()})
    yield _in_every_case(rules.COVARY, settings, beyond_chance, "min")


def _measure(name: str, prior: str = "diagonal") -> CaseStatistic:
    return lambda tables: _column(tables["measures"], name, prior=prior)


def _over_standard(name: str, control: str = "standard") -> CaseStatistic:
    return lambda tables: _measure(name)(tables) / _measure(name, control)(tables)


def _with_sizes(rule: Rule, tables: Tables, kind: str) -> Rule:
    """Beating N(0, I) on size is a low bar, so the note gives the errors with and without it."""

    def errors(name: str, prior: str) -> str:
        return span(_among(_measure(name, prior), kind)(tables).groupby("row").mean())

    if _among(_measure("error"), kind)(tables).empty:
        return rule
    return replace(
        rule,
        note=f"{rule.note} A constant function has an error of 1, so it too passes wherever that of N(0, I) "
        f"is greater. In this run that is {errors('error', 'standard')}, and the diagonal prior's "
        f"{errors('error', 'diagonal')}; with size set aside, they are {errors('shape_error', 'standard')} "
        f"and {errors('shape_error', 'diagonal')}.",
    )


def _prior_claims(config: Config, tables: Tables, settings: dict[str, Tables]) -> Iterator[Claim]:
    def judged(rule: Rule, statistic: CaseStatistic, cases: str) -> Claim:
        return _in_every_case(rule, settings, _among(statistic, cases))

    for kind in rules.KINDS:
        yield judged(rules.nearer_than_scaled(kind), _over_standard("error", "rescaled"), kind)
        yield judged(_with_sizes(rules.nearer_in_size(kind), tables, kind), _over_standard("error"), kind)
    gp_cases = [] if config.kind else [case for case in PAPER_CASES if not case.endswith(NO_GP)]
    for cases in ("gp", *gp_cases, "implicit"):
        yield judged(rules.nearer_in_shape(cases), _over_standard("shape_error"), cases)
    yield judged(rules.NORMAL, _measure("normal_distance"), "gp")
    yield judged(rules.NOT_NORMAL, _measure("normal_distance"), "abs")


def check(config: Config, tables: Tables) -> list[Claim]:
    settings = by_setting(config, tables)
    claims = [
        *_paper_checks(tables),
        _in_every_case(rules.FITS, settings, lambda own: _column(own["hypernetwork"], "relative_mse")),
        *_weight_claims(settings),
        *_prior_claims(config, tables, settings),
    ]
    # The paper says nothing of a case of the user's own.
    return [replace(claim, source="ours") for claim in claims] if config.kind else claims


@dataclass(frozen=True)
class Lead:
    """The diagonal prior against the rescaled N(0, I), in one case at one setting. The errors are means."""

    setting: str
    case: str
    control: float  # the error of the rescaled N(0, I)
    error: float
    shape_error: float
    as_learned: Verdict  # on whether the diagonal prior is the nearer
    rescaled_too: Verdict


def _lead(setting: str, case: str, measures: pd.DataFrame) -> Lead:
    """By the statistics and rules of the claims, which take the worst of several cases."""
    own = {"measures": measures}
    errors = _measure("error", "rescaled"), _measure("error"), _measure("shape_error")
    control, error, shape_error = (of(own).mean(skipna=False) for of in errors)
    as_learned = rules.nearer_than_scaled("gp").judge(over_repeats(_over_standard("error", "rescaled")(own)))
    rescaled_too = rules.nearer_in_shape("gp").judge(over_repeats(_over_standard("shape_error")(own)))
    return Lead(setting, case, control, error, shape_error, as_learned.verdict, rescaled_too.verdict)


def leads(config: Config, tables: Tables) -> list[Lead]:
    """Of every case at every setting, the run's own first."""
    return [
        _lead(setting, str(case), measures)
        for setting, own in by_setting(config, tables).items()
        for case, measures in own["measures"].groupby("row", sort=False)
    ]


def _unfit(config: Config, tables: Tables, errors: pd.DataFrame) -> pd.Series:
    """The held-out error of each case whose network misses the functions."""
    mse = select(tables["hypernetwork"], repeat=0).set_index("row")["relative_mse"]
    # Few curves span few directions, so their held-out error says nothing against the network.
    missed = mse[~(mse <= rules.POOR_MSE) & (config.kind != "curves")]
    return mse[missed.index.union(errors.index[~(errors["reconstruction"] <= POOR_ERROR)])]


def _held_out_trial(generalisation: pd.DataFrame, prior: str) -> dict[str, float]:
    trial = generalisation.set_index("prior")
    return {
        "fitted": trial["fitted_curves"]["target"],
        "held_out": trial["held_out_curves"]["target"],
        "floor": trial["error"]["target"],
        "error": trial["error"][prior],
    }


def findings(config: Config, tables: Tables) -> list[str]:
    errors = tables["covariance_error"].pivot(index="row", columns="prior", values="error")
    better = errors[BETTER_PRIORS].fillna(float("inf"))
    saved = errors.assign(best=better.idxmin(axis=1), least=better.min(axis=1))
    held_out = tables.get("generalisation")
    return PROSE.paragraphs(
        "findings",
        config=config,
        saved=saved,
        failed=tables["measures"]["error"].isna().sum(),
        trial=None if held_out is None else _held_out_trial(held_out, saved["best"].iloc[0]),
        leads=leads(config, tables),
        unfit=_unfit(config, tables, errors),
        poor=list(saved.index[saved["least"] > POOR_ERROR]),
        poor_error=POOR_ERROR,
    )
