"""Whether each case's prior reaches the posterior. A repeat is a draw of the data."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from bnnexp.claims import SIMILAR, Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.experiments.prior_transfer.config import SAMPLED, Config
from bnnexp.experiments.prior_transfer.prose import PROSE
from bnnexp.report.words import case_label, prior_label
from bnnexp.runner.tables import Tables, select

# In the target's standard deviations. A posterior further than this from the exact one has lost the prior.
NEAR = 0.3
CORRELATED = ("low_rank", "full")
AGAINST = "meanfield", "nuts"  # the inferences that the paper's claim compares
OURS = "The correlated prior and the full covariance are ours, not the paper's."

POORLY = Rule(
    "poorly_transmitted",
    "mean-field passes the prior on poorly: its posterior has another spread than NUTS gives "
    "under the same prior.",
    "the factor, either way, between the standard deviations of mean-field and of NUTS",
    above=SIMILAR,
    note="Section 5 reports this in one sentence, with no data, measure or threshold: those are ours. The "
    "paper's prior is diagonal, and the authors' last code has a correlated one.",
    source="paper",
)
PRIOR_AT_FAULT = Rule(
    "prior_at_fault",
    "under the paper's diagonal prior, NUTS ends about as far from the exact GP as mean-field does, so "
    "that error is the prior's.",
    "NUTS's distance from the exact GP over mean-field's, under the diagonal prior,",
    above=1 / SIMILAR,
    note="This is the control on the paper's claim, which blames the inference.",
)
# By the measure that each reads.
REMEDIES = {
    "distance": Rule(
        "transmitted",
        "a correlated prior with a full covariance ends near the exact GP's posterior.",
        "the distance of the posterior's marginals from the exact GP's, in the target's standard deviations,",
        below=NEAR,
        note=OURS,
    ),
    "sd_ratio": Rule(
        "spread_transmitted",
        "a correlated prior with a full covariance keeps the spread of the exact GP's posterior.",
        "the ratio of the posterior's standard deviation to the exact GP's",
        above=1 / SIMILAR,
        below=SIMILAR,
        note=OURS,
    ),
}


def _unsettled(fits: pd.DataFrame) -> str:
    """Of fits that are all sampled, or all variational. One that failed shows as a NaN instead."""
    behind, sampled = (~fits.converged & ~fits.failed).sum(), fits.inference.isin(SAMPLED).any()
    what = "runs of NUTS had not mixed; raise draws" if sampled else "fits had not converged; raise steps"
    return f"{behind} of {len(fits)} {what}" if behind else ""


def _against_nuts(
    fits: pd.DataFrame, prior: str, statistic: Callable[[pd.DataFrame, pd.DataFrame], pd.Series]
) -> Estimate:
    """The statistic takes the fits of mean-field and those of NUTS."""
    variational, sampled = (select(fits, prior=prior, inference=name).set_index("repeat") for name in AGAINST)
    if variational.empty or sampled.empty:
        return unavailable(f"needs prior.name={prior} with inference=[meanfield,nuts]")
    estimate = over_repeats(statistic(variational, sampled))
    return estimate.with_reason(_unsettled(variational)).with_reason(_unsettled(sampled))


def _spread_factor(variational: pd.DataFrame, sampled: pd.DataFrame) -> pd.Series:
    ratio = variational.sd_ratio / sampled.sd_ratio
    return ratio.combine(1 / ratio, max)


def _poorly(config: Config, fits: pd.DataFrame, rule: Rule) -> Claim:
    correlated = next((prior for prior in CORRELATED if prior in set(fits.prior)), CORRELATED[0])
    priors = ["diagonal", correlated] if config.prior.path is None else [fits.prior.iloc[0]]
    means = fits.groupby(["prior", "inference"])[["sd_ratio", "distance"]].mean()
    notes = [rule.note]
    for prior in priors:
        pair = [(prior, name) for name in AGAINST]
        if set(pair) <= set(means.index):
            variational, sampled = (means.loc[key] for key in pair)
            notes.append(
                f"Under the {prior_label(prior)}, mean-field and NUTS have {variational.sd_ratio:.2f} and "
                f"{sampled.sd_ratio:.2f} of the exact GP's spread, at distances of "
                f"{variational.distance:.2f} and {sampled.distance:.2f} from it."
            )
    rule = replace(rule, note=" ".join(notes), source="ours" if config.is_own else "paper")
    return rule.judge_over_settings(
        {f"the {prior_label(prior)}": _against_nuts(fits, prior, _spread_factor) for prior in priors}
    )


def _remedy(fits: pd.DataFrame, rule: Rule, measure: str) -> Claim:
    """Under the first correlated prior that the run has."""
    for prior in CORRELATED:
        chosen, sampled = (select(fits, prior=prior, inference=name) for name in ("full", "nuts"))
        if chosen.empty:
            continue
        if len(sampled) and sampled.converged.all():
            control = f"NUTS gives {sampled[measure].mean():.2f} under the same prior"
            rule = replace(
                rule, note=f"{rule.note} {control}: that much is not the doing of variational inference."
            )
        return rule.judge(over_repeats(chosen[measure]).with_reason(_unsettled(chosen)))
    return rule.judge(unavailable(f"needs the {' or '.join(CORRELATED)} prior with inference=full"))


def _for_case(rule: Rule, case: str, config: Config) -> Rule:
    scope = "The interval is over draws of the data, for one fit of the prior."
    if config.data.path is not None:
        scope = "The interval is over seeds alone, so the verdict is about your points and no others."
    statement = f"In the {case_label(case)}, {rule.statement}"
    return replace(rule, id=f"{rule.id}_{case}", statement=statement, note=f"{rule.note} {scope}")


def check(config: Config, tables: Tables) -> list[Claim]:
    claims = []
    for case in tables["transfer"].row.unique():
        fits = select(tables["transfer"], row=case)
        claims.append(_poorly(config, fits, _for_case(POORLY, case, config)))
        remaining = _against_nuts(fits, "diagonal", lambda own, sampled: sampled.distance / own.distance)
        claims.append(_for_case(PRIOR_AT_FAULT, case, config).judge(remaining))
        claims += [_remedy(fits, _for_case(rule, case, config), name) for name, rule in REMEDIES.items()]
    return claims


def findings(config: Config, tables: Tables) -> list[str]:
    fits = tables["transfer"]
    means = fits.groupby(["row", "prior", "inference"], sort=False, as_index=False)[
        ["rmse", "sd_ratio"]
    ].mean()
    sampled = fits.inference.isin(SAMPLED)
    return PROSE.paragraphs(
        "findings",
        means=means,
        fits=len(fits),
        failed=fits.failed.sum(),
        behind=list(filter(None, [_unsettled(fits[~sampled]), _unsettled(fits[sampled])])),
        divergences=fits.divergences.sum() if sampled.any() else 0,
    )
