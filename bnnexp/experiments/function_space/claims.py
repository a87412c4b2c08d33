"""Each claim is judged along every line that bears on it, and then over the lines of one design."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, exact, over_repeats, unavailable
from bnnexp.comparison.keys import FULL, MEANFIELD
from bnnexp.comparison.verdicts import FLOORS
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.means import changes
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.single_number import FOUND_ON, NUMBERS, ROWS_ALONE, explained
from bnnexp.experiments.function_space.views import (
    Line,
    at_ends,
    ends_of,
    lines_of,
    over_its_repeats,
    rows_of,
    series_label,
)
from bnnexp.inference.convergence import ELBO_NOISE
from bnnexp.inference.methods import CONTROL
from bnnexp.reasons import Code
from bnnexp.runner.tables import Tables, select

Statistic = Callable[[Tables, Line], Estimate]


def _unconverged(tables: Tables, line: Line, *methods: str) -> str:
    """No fit is left out, since the slowest to settle may be the best."""
    rows, ends = rows_of(tables, line, region="data"), ends_of(tables, line)
    if ends[0] == ends[1]:
        return f"needs more than one {'count of rows' if line.axis == 'rows' else line.axis}"
    fits = rows[rows.method.isin(methods) & rows[line.axis].isin(ends)]
    return f"{count} of its {len(fits)} fits had not converged" if (count := (~fits.converged).sum()) else ""


def distance_change(tables: Tables, line: Line, region: str = "data") -> Estimate:
    """The reference's noise raises each distance by up to half its floor, so the interval is widened."""
    if region == "away" and (rows_of(tables, line, region=region).reason_code == Code.ONE_FEATURE).any():
        return unavailable("a table with one feature has no rows away from the data")
    own, prior = (at_ends(tables, line, method, region) for method in (MEANFIELD, CONTROL))
    floor = at_ends(tables, line, MEANFIELD, region, "prediction_floor").mean()
    found = over_its_repeats(tables, line.series, own["last"] - own["first"])
    noise = FLOORS["mixed"] * floor
    found = replace(found, low=found.low - noise["last"], high=found.high + noise["first"])
    ratio, control = (rows["last"].mean() / rows["first"].mean() for rows in (own, prior))
    if (found.high < 0 and control <= ratio) or (found.low > 0 and control >= ratio):
        found = found.with_reason("the prior's distance changes by as great a share")
    return found.with_reason(_unconverged(tables, line, MEANFIELD))


def _no_support(tables: Tables, line: Line, gain: pd.DataFrame) -> str:
    """Why a gain that shrinks says nothing for the paper."""
    nearer = distance_change(tables, line)
    elbos = at_ends(tables, line, FULL, column="elbo") - at_ends(tables, line, MEANFIELD, column="elbo")
    if not over_its_repeats(tables, line.series, gain["first"]).low > 0:
        return "full covariance is not shown to gain anything at the least depth"
    if nearer.reason or not nearer.high < 0:
        return "mean-field is not shown to come nearer, so both methods may only be failing"
    return "the deepest full covariance ends below mean-field's ELBO" * bool(
        elbos["last"].mean() < -ELBO_NOISE
    )


def gain_change(tables: Tables, line: Line) -> Estimate:
    gain = at_ends(tables, line, MEANFIELD) - at_ends(tables, line, FULL)
    found = over_its_repeats(tables, line.series, gain["last"] - gain["first"])
    found = found.with_reason(_no_support(tables, line, gain) if found.high < 0 else "")
    return found.with_reason(_unconverged(tables, line, MEANFIELD, FULL))


def loss_change(tables: Tables, line: Line) -> Estimate:
    loss = at_ends(tables, line, MEANFIELD, column="test_nll")
    found = over_its_repeats(tables, line.series, loss["last"] - loss["first"])
    return found.with_reason(_unconverged(tables, line, MEANFIELD))


def change_from_prior(tables: Tables, line: Line) -> Estimate:
    moved = at_ends(tables, line, MEANFIELD, column="distance_from_prior") / at_ends(tables, line, CONTROL)
    found = over_its_repeats(tables, line.series, moved["last"] - moved["first"])
    return found.with_reason(_unconverged(tables, line, MEANFIELD))


def predicted(tables: Tables, line: Line) -> Estimate:
    """Of the whole map that the line is in."""
    found = explained(tables, line.series)
    if (
        found.low > rules.SINGLE_NUMBER.above
        and not explained(tables, line.series, ROWS_ALONE).value < found.value
    ):
        return found.with_reason("it is not shown to do better than the count of rows alone")
    return found


def _with_full(tables: Tables, lines: Sequence[Line]) -> list[Line]:
    return [own for own in lines if set(ends_of(tables, own)) <= set(rows_of(tables, own, method=FULL).depth)]


def _in_one(rule: Rule, line: Line, estimate: Estimate) -> Claim:
    statement = f"{rule.statement[:-1]}: {line.label}."
    source = "ours" if line.kind == "control" else rule.source
    return replace(rule, id=f"{rule.id}_{line.name}", statement=statement, source=source).judge(estimate)


def _each(tables: Tables, rule: Rule, statistic: Statistic, lines: Sequence[Line]) -> list[Claim]:
    return [_in_one(rule, line, statistic(tables, line)) for line in lines]


def _judged(
    tables: Tables, rule: Rule, statistic: Statistic, lines: Sequence[Line], needs: str
) -> list[Claim]:
    """The verdict on which the lines agree, and then each one's own."""
    if not lines:
        return [rule.judge(unavailable(f"needs {needs}"))]
    estimates = {line: statistic(tables, line) for line in lines}
    whole = replace(rule, note=rule.note + f" It is judged on {lines[0].label} alone." * (len(lines) == 1))
    overall = whole.judge_over_settings({line.label: found for line, found in estimates.items()})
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


def _controls(tables: Tables) -> list[Claim]:
    priors = select(tables["distances"], method=CONTROL, region="data", reference="mixed")
    agreeing = exact((priors.verdict == "agrees").sum()) if len(priors) else unavailable("no reference mixed")
    return [
        _linear(rules.LINEAR_FULL, tables, FULL, has_known_distance=False),
        _linear(rules.LINEAR_MEANFIELD, tables, MEANFIELD, has_known_distance=True),
        rules.NOT_PRIOR.judge(agreeing),
    ]


def _of_depth(config: Config, tables: Tables) -> Iterator[Claim]:
    """The two designs are never pooled.

    Distances are judged at one width, and the gain in the paper's design, unless the run has only the other.
    """
    plain, sized, controls = (
        lines_of(config, tables, kind) for kind in ("depth", "equal_weights", "control")
    )
    for rule, region in (rules.ON_DATA, "data"), (rules.AWAY, "away"):
        statistic = partial(distance_change, region=region)
        yield from _judged(tables, rule, statistic, plain or sized, "a series of depths")
        yield from _each(tables, rule, statistic, [*(sized if plain else ()), *controls])
    gains = _with_full(tables, sized) or _with_full(tables, plain)
    yield from _judged(
        tables, rules.GAIN, gain_change, gains, "a full covariance at both ends of a series of depths"
    )
    others = [line for line in _with_full(tables, [*plain, *controls]) if line not in gains]
    yield from _each(tables, rules.GAIN, gain_change, others)
    yield from _judged(tables, rules.LOSS, loss_change, plain, "a series of depths at one width")


def check(config: Config, tables: Tables) -> list[Claim]:
    wide, maps = lines_of(config, tables, "width"), lines_of(config, tables, "rows")
    tests = [line for line in maps if line.series.problem != FOUND_ON]
    cited = [line for line in wide if line.series.networks == "widths"]
    odd = [line for line in cited if line.series.activation == "tanh"]
    others = [line for line in cited if line not in odd]
    return [
        *_of_depth(config, tables),
        *_judged(tables, rules.WIDER, distance_change, wide, "a map or a series of widths"),
        *_judged(tables, rules.MORE_ROWS, distance_change, maps, "a map"),
        *_judged(tables, rules.SINGLE_NUMBER, predicted, tests, "the map of a problem other than the moons"),
        *_judged(tables, rules.TOWARDS_PRIOR, change_from_prior, odd, "a series of widths with tanh"),
        *_each(tables, replace(rules.TOWARDS_PRIOR, source="ours"), change_from_prior, others),
        *_controls(tables),
    ]


def findings(config: Config, tables: Tables) -> list[str]:
    references, fits = tables["references"], select(tables["distances"], region="data")
    fits = fits[fits.method != CONTROL]
    shares = [
        (series_label(line.series), [explained(tables, line.series, number).value for number in NUMBERS])
        for line in lines_of(config, tables, "rows")
    ]
    return PROSE.paragraphs(
        "findings",
        rows=[changes(tables, line, MEANFIELD) for line in lines_of(config, tables)],
        numbers=list(NUMBERS),
        shares=[own for own in shares if np.isfinite(own[1][0])],
        gains=fits.draws_gain.dropna(),
        noise=ELBO_NOISE,
        references=len(references),
        unmixed=(references.reference != "mixed").sum(),
        fits=len(fits),
        unconverged=(~fits.converged).sum(),
    )
