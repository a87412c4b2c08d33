"""Whether each row's prior reaches the posterior. A repeat is a draw of the data."""

from dataclasses import dataclass, replace

import pandas as pd

from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.runner.claims import Claim, Rule, over_repeats, unavailable
from bnnexp.runner.tables import Tables, select

# In the target's standard deviations. A posterior further than this from the exact one has lost the prior.
NEAR = 0.3
DISTANCE = (
    "the distance of the posterior's marginals from the exact GP's, in the target's standard deviations,"
)
OURS = "The correlated prior and whitened inference are ours, not the paper's."


@dataclass(frozen=True)
class Check:
    """A rule, and the fits that it is about: those of the first of `priors` that a run has."""

    rule: Rule
    priors: tuple[str, ...]
    inference: str
    measure: str


CORRELATED = ("low_rank", "full")
CHECKS = (
    Check(
        Rule(
            "poorly_transmitted",
            "Under the paper's diagonal prior, mean-field VI ends far from the exact GP's posterior",
            DISTANCE,
            above=NEAR,
            note="The paper reports this in one sentence, with no data, measure or threshold: those are "
            "ours. The distance includes the prior's own misfit to the GP.",
        ),
        ("diagonal",),
        "meanfield",
        "distance",
    ),
    Check(
        Rule(
            "transmitted",
            "A correlated prior with whitened inference ends near the exact GP's posterior",
            DISTANCE,
            below=NEAR,
            note=OURS,
        ),
        CORRELATED,
        "whitened",
        "distance",
    ),
    Check(
        Rule(
            "spread_transmitted",
            "A correlated prior with whitened inference keeps the exact posterior's spread",
            "the ratio of the posterior's standard deviation to the exact GP's",
            above=0.65,
            below=1.15,
            note=OURS,
        ),
        CORRELATED,
        "whitened",
        "sd_ratio",
    ),
)


def _judge(fits: pd.DataFrame, case: Check, scope: str) -> Claim:
    row = fits.row.iloc[0]
    estimate = unavailable(f"needs the {' or '.join(case.priors)} prior with inference={case.inference}")
    notes = [case.rule.note, scope]
    for prior in case.priors:
        chosen, sampled = (select(fits, prior=prior, inference=name) for name in (case.inference, "nuts"))
        if chosen.empty:
            continue
        estimate = over_repeats(chosen[case.measure])
        if climbing := (~chosen.converged & ~chosen.failed).sum():
            estimate = estimate.with_reason(
                f"{climbing} of {len(chosen)} fits had not converged; raise steps"
            )
        if len(sampled) and sampled.converged.all():
            value = sampled[case.measure].mean()
            notes.append(f"NUTS gives {value:.2f} under the same prior: that much is not the doing of VI.")
        break
    rule = replace(case.rule, id=f"{case.rule.id}_{row}", statement=f"{case.rule.statement} ({row})")
    return replace(rule, note=" ".join(notes)).judge(estimate)


def check(config: Config, tables: Tables) -> list[Claim]:
    scope = "The interval is over draws of the data, for one fit of the prior."
    if config.data.path is not None:
        scope = "The interval is over seeds alone, so the verdict is about your points and no others."
    rows = tables["transfer"].groupby("row", sort=False)
    return [_judge(fits, case, scope) for _, fits in rows for case in CHECKS]


def findings(config: Config, tables: Tables) -> list[str]:
    fits, lines = tables["transfer"], []
    for row, own in fits.groupby("row", sort=False):
        means = own.groupby(["prior", "inference"], sort=False)[["rmse", "sd_ratio"]].mean()
        if len(means) > 4:
            # Of a whole grid: the paper's method, what its prior allows at best, and the remedy.
            telling = [("diagonal", "meanfield"), ("diagonal", "nuts"), ("low_rank", "whitened")]
            means = means.loc[telling] if set(telling) <= set(means.index) else means
        pairs = (
            f"{prior} {inference} {m.rmse:.3g} / {m.sd_ratio:.2f}"
            for (prior, inference), m in means.iterrows()
        )
        lines.append(f"{row}, rmse / sd_ratio against the exact GP: {', '.join(pairs)}.")
    behind, sampled = ~fits.converged & ~fits.failed, fits.inference == "nuts"
    counts = [f"{fits.failed.sum()} failed with a NaN"]
    for kind, what, key in (
        (~sampled, "had not converged under VI", "steps"),
        (sampled, "had not mixed", "draws"),
    ):
        if kind.any():
            count = (behind & kind).sum()
            counts.append(f"{count} {what}" + (f" (raise {key})" if count else ""))
    divergences = f"; NUTS had {fits.divergences.sum():,.0f} divergences" if sampled.any() else ""
    return [*lines, f"Of {len(fits):,} fits, {', '.join(counts)}{divergences}."]
