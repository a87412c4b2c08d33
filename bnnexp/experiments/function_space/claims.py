"""Four claims, each judged in every series and then over them all, and the controls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, exact, over_repeats, unavailable
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import at_ends, changes, ends_of, label, rows_of
from bnnexp.inference.methods import CONTROL
from bnnexp.reasons import Code
from bnnexp.report.words import unanimous
from bnnexp.runner.tables import Tables, select

MEASURE = (
    "The measure is ours: the total variation between predictive distributions, which is the share of "
    "probability that they place differently. The interval is over draws of the data, or over splits of a "
    "table, where it is widened because they share rows."
)
CHANGE = "at the greatest depth, less that at the least,"
ON_DATA = Rule(
    "nearer_on_data",
    "Depth brings mean-field's predictions nearer to the posterior's on the data.",
    f"mean-field's distance from NUTS on held-out rows {CHANGE}",
    below=0,
    note=f"The abstract and section 5 say that mean-field costs less in deeper networks. {MEASURE}",
    source="paper",
)
AWAY = Rule(
    "nearer_away",
    "Depth brings mean-field's predictions nearer to the posterior's away from the data.",
    f"mean-field's distance from NUTS away from the data {CHANGE}",
    below=0,
    note="Section 2.2 argues that deeper networks need not lack uncertainty between data. "
    f"Foong et al. (2020) found that trained ones still do. {MEASURE}",
    source="paper",
)
GAIN = Rule(
    "full_gain_shrinks",
    "The gain from full covariance over mean-field shrinks with depth.",
    f"mean-field's distance from NUTS on held-out rows less full covariance's, {CHANGE}",
    below=0,
    note=f"Sections 5.2 and 5.3. A gain may also shrink because both methods get worse. {MEASURE}",
    source="paper",
)
WIDTH = Rule(
    "width_towards_prior",
    "Width moves mean-field's predictions towards the prior's.",
    "mean-field's distance from the prior on held-out rows over NUTS's, at the greatest width less that at "
    "the least,",
    below=0,
    note=f"Coker et al. (2022) prove this for odd activations such as tanh, and show that it need not "
    f"hold for others. {MEASURE}",
    source="cited",
)
NOT_PRIOR = Rule(
    "prior_never_agrees",
    "The prior, which ignores the data, is never judged to agree with NUTS on the data.",
    "the number of references with which it agrees on held-out rows",
    below=1,
    note="A control.",
)
LINEAR_ERROR = "the error of its two distances in the two regions, as a mean in units of their floors,"
LINEAR_FULL = Rule(
    "linear_full_at_floor",
    "In linear regression, where it is exact, full covariance is at the floor.",
    LINEAR_ERROR,
    below=1,
    note="A control.",
)
LINEAR_MEANFIELD = Rule(
    "linear_meanfield_known",
    "In linear regression, mean-field is at the distance that a closed form gives.",
    LINEAR_ERROR,
    below=1,
    note="A control.",
)


def _unconverged(tables: Tables, series: Series, *methods: str) -> str:
    """No fit is left out, since the slowest to settle may be the best."""
    rows, ends = rows_of(tables, series, region="data"), ends_of(tables, series)
    if ends[0] == ends[1]:
        return f"needs more than one {series.axis}"
    fits = rows[rows.method.isin(methods) & rows[series.axis].isin(ends)]
    return f"{count} of its {len(fits)} fits had not converged" if (count := (~fits.converged).sum()) else ""


def _over_repeats(tables: Tables, series: Series, values: pd.Series) -> Estimate:
    return over_repeats(values, select(tables["series"], series=series.name).overlap.iloc[0])


def nearer(region: str, tables: Tables, series: Series) -> Estimate:
    """The reference's noise raises each distance by up to half its floor, so the interval is widened."""
    if region == "away" and (rows_of(tables, series, region=region).reason_code == Code.ONE_FEATURE).any():
        return unavailable("a table with one feature has no rows away from the data")
    own, prior = (at_ends(tables, series, method, region) for method in (MEANFIELD, CONTROL))
    floor = at_ends(tables, series, MEANFIELD, region, "prediction_floor").mean()
    found = _over_repeats(tables, series, own["last"] - own["first"])
    found = replace(found, low=found.low - floor["last"] / 2, high=found.high + floor["first"] / 2)
    ratio, control = (rows["last"].mean() / rows["first"].mean() for rows in (own, prior))
    if found.high < 0 and control <= ratio:
        found = found.with_reason("the prior comes nearer by as great a share")
    return found.with_reason(_unconverged(tables, series, MEANFIELD))


def gain_change(tables: Tables, series: Series) -> Estimate:
    gain = at_ends(tables, series, MEANFIELD, "data") - at_ends(tables, series, "full", "data")
    found = _over_repeats(tables, series, gain["last"] - gain["first"])
    if found.high < 0 and not _over_repeats(tables, series, gain["first"]).low > 0:
        found = found.with_reason("full covariance is not shown to gain anything at the least depth")
    return found.with_reason(_unconverged(tables, series, MEANFIELD, "full"))


def width_change(tables: Tables, series: Series) -> Estimate:
    own = at_ends(tables, series, MEANFIELD, "data", "distance_from_prior")
    moved = own / at_ends(tables, series, CONTROL, "data")
    found = _over_repeats(tables, series, moved["last"] - moved["first"])
    return found.with_reason(_unconverged(tables, series, MEANFIELD))


def with_full(config: Config, tables: Tables) -> list[Series]:
    """The series of depths that have a full covariance at both ends."""
    return [
        series
        for series in config.along("depth")
        if set(ends_of(tables, series)) <= set(rows_of(tables, series, method="full").depth)
    ]


def _in_one(rule: Rule, series: Series, estimate: Estimate) -> Claim:
    statement = f"{rule.statement[:-1]}: {label(series)}."
    return replace(rule, id=f"{rule.id}_{series.name}", statement=statement).judge(estimate)


def _judged(
    rule: Rule,
    statistic: Callable[[Tables, Series], Estimate],
    tables: Tables,
    chosen: list[Series],
    needs: str,
) -> list[Claim]:
    """The verdict on which all the series agree, and then each one's own if there are several."""
    if not chosen:
        return [rule.judge(unavailable(f"needs {needs}"))]
    estimates = {series: statistic(tables, series) for series in chosen}
    overall = rule.judge_over_settings({label(series): found for series, found in estimates.items()})
    if len(chosen) == 1:
        return [replace(overall, note=f"{overall.note} It is judged on {label(chosen[0])} alone.")]
    return [overall, *(_in_one(rule, *pair) for pair in estimates.items())]


def _linear(rule: Rule, tables: Tables, method: str, has_known_distance: bool) -> Claim:
    rows = select(tables["distances"], depth=0, method=method)
    rows = rows.merge(tables["linear"], on=["repeat", "region"])
    errors = [
        (rows[f"{name}_distance"] - (rows[f"known_{name}_distance"] if has_known_distance else 0)).abs()
        / rows[f"{name}_floor"]
        for name in ("prediction", "spread")
    ]
    found = over_repeats(rows.assign(error=np.mean(errors, axis=0)).groupby("repeat").error.mean())
    return rule.judge(found.with_reason("" if rows.converged.all() else "a fit had not converged"))


def check(config: Config, tables: Tables) -> list[Claim]:
    deep, wide = config.along("depth"), config.along("width")
    odd = [series for series in wide if series.activation == "tanh"]
    others = [series for series in wide if series not in odd]
    full = with_full(config, tables)
    priors = select(tables["distances"], method=CONTROL, region="data", reference="mixed")
    return [
        *_judged(ON_DATA, partial(nearer, "data"), tables, deep, "a series of depths"),
        *_judged(AWAY, partial(nearer, "away"), tables, deep, "a series of depths"),
        *_judged(GAIN, gain_change, tables, full, "method=full at both ends of a series of depths"),
        *_judged(WIDTH, width_change, tables, odd, "a series of widths with tanh"),
        *(_in_one(replace(WIDTH, source="ours"), series, width_change(tables, series)) for series in others),
        _linear(LINEAR_FULL, tables, "full", has_known_distance=False),
        _linear(LINEAR_MEANFIELD, tables, MEANFIELD, has_known_distance=True),
        NOT_PRIOR.judge(
            exact((priors.verdict == "agrees").sum()) if len(priors) else unavailable("no reference mixed")
        ),
    ]


def width_verdict(config: Config, claims: dict[str, Claim]) -> Claim | None:
    """The cited claim, which is about tanh; or without such a series, the others' own if they agree."""
    wide = config.along("width")
    if any(series.activation == "tanh" for series in wide):
        return claims[WIDTH.id]
    return unanimous([claims[f"{WIDTH.id}_{series.name}"] for series in wide])


def findings(config: Config, tables: Tables) -> list[str]:
    references, fits = tables["references"], select(tables["distances"], region="data")
    fits = fits[fits.method != CONTROL]
    unmixed, unconverged = (references.reference != "mixed").sum(), (~fits.converged).sum()
    return PROSE.paragraphs(
        "findings",
        rows=[changes(tables, series, MEANFIELD) for series in config.all_series],
        references=len(references),
        unmixed=unmixed,
        fits=len(fits),
        unconverged=unconverged,
    )
