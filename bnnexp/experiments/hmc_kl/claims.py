"""The claims of the depth paper's section 5.2: two about its curve, and two about the posterior."""

import math
from collections.abc import Iterable

import pandas as pd
from scipy import stats

from bnnexp.experiments.hmc_kl.config import PRIOR_NAMES, Config
from bnnexp.runner.claims import CONFIDENCE, MIN_REPEATS, Claim, Estimate, Rule, over_repeats, unavailable
from bnnexp.runner.tables import Tables, select

# A narrower range of depths cannot refute a claim about this one.
SHALLOW, DEEP = 1, 6
MODES_LEVEL = 0.05

CURVE_NOTE = (
    "This is about the estimate under this protocol, whatever the mixing, and not about the posterior. "
    "The paper does not state the covariance ridge, the chains' starting points or the version of "
    "hamiltorch, which may have tempered the posterior; each changes the curve."
)
POSTERIOR_NOTE = (
    "The networks are ReLU with about 100 weights, a tenth of the paper's, so that chains can mix."
)


def _listed(values: Iterable[int]) -> str:
    return ", ".join(map(str, values)) or "none"


def _ends(rows: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    """A column at the least and the greatest depth, by repeat."""
    by_depth = rows.pivot(index="repeat", columns="depth", values=column)
    return by_depth.iloc[:, 0], by_depth.iloc[:, -1]


def _fall(rows: pd.DataFrame, column: str) -> pd.Series:
    shallow, deep = _ends(rows, column)
    return shallow - deep


def _curve_reason(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "the paper protocol was not run"
    spans = rows.depth.min() <= SHALLOW and rows.depth.max() >= DEEP
    return "" if spans else f"the run does not span depths {SHALLOW} to {DEEP}"


def _dominant_ratio(rows: pd.DataFrame) -> Estimate:
    if rows.depth.nunique() < 2:
        return Estimate()
    shallow, deep = _ends(rows, "kl")
    ratio = deep.mean() / shallow.mean() if shallow.mean() > 0 else math.nan
    # The delta method: these have the ratio of the means as their mean, and its standard error as theirs.
    return over_repeats(ratio + (deep - ratio * shallow) / shallow.mean())


def _excess_fall(rows: pd.DataFrame) -> Estimate:
    if rows.depth.nunique() < 2:
        return Estimate()
    fall, null_fall = _fall(rows, "kl"), _fall(rows, "kl_null")
    # A null that rises must not lend a fall to a curve that has none.
    return over_repeats(fall if null_fall.mean() < 0 else fall - null_fall)


def _curve_claims(kl: pd.DataFrame, slope: float) -> list[Claim]:
    dominant, single = (select(kl, protocol="paper", slope=slope, fit=fit) for fit in ("dominant", "single"))
    halves = Rule(
        f"dominant_halves_slope_{slope:g}",
        f"The KL of the dominant mode more than halves with depth (slope {slope:g}).",
        "the mean KL at the greatest depth over that at the least",
        below=0.5,
        note=CURVE_NOTE,
    )
    exceeds = Rule(
        f"fall_exceeds_null_slope_{slope:g}",
        f"The KL of one Gaussian falls further with depth than its null does (slope {slope:g}).",
        "the KL's fall in nats from the least depth to the greatest, less any fall of its null,",
        above=0,
        note=f"{CURVE_NOTE} The paper has no null, and with chains this slow the null is itself biased.",
    )
    return [
        halves.judge(_dominant_ratio(dominant).with_reason(_curve_reason(dominant))),
        exceeds.judge(_excess_fall(single).with_reason(_curve_reason(single))),
    ]


def _corrected_fall(kl: pd.DataFrame, gate: pd.DataFrame) -> Estimate:
    if gate.empty:
        return unavailable("the controlled protocol was not run")
    if len(gate) < 2:
        return unavailable("the run has only one depth")
    if gate.passed.sum() < 2 or not gate.passed[gate.depth.idxmin()]:
        refused = gate[~gate.passed].iloc[0]
        return unavailable(f"the gate refuses depth {refused.depth}: {refused.reason}")
    estimate = over_repeats(_fall(kl[kl.depth.isin(gate.depth[gate.passed])], "kl_corrected"))
    return estimate.with_reason(f"the run lacks depth {SHALLOW}" if gate.depth.min() > SHALLOW else "")


def _multimodal_share(chains: pd.DataFrame, gate: pd.DataFrame) -> Estimate:
    """Clopper and Pearson's interval, with its top raised as if every undecided chain had several modes."""
    if gate.empty:
        return unavailable("the controlled protocol was not run")
    if not gate.mixed.any():
        return unavailable("the chains have not mixed at any depth")
    mixed = chains.depth.isin(gate.depth[gate.mixed])
    found = mixed & (chains.modes_p_value < MODES_LEVEL)
    # Separate modes are one reason for slow mixing, so slow chains must not count as unimodal.
    possible = found | ~mixed | (chains.untested_weights > 0)
    low = stats.binomtest(int(found.sum()), len(chains)).proportion_ci(CONFIDENCE).low
    high = stats.binomtest(int(possible.sum()), len(chains)).proportion_ci(CONFIDENCE).high
    repeats = chains.repeat.nunique()
    reason = f"too few repeats: {repeats}, and a verdict needs {MIN_REPEATS}" if repeats < MIN_REPEATS else ""
    return Estimate(float(found.mean()), low, high, reason)


def _shape(passed: pd.DataFrame) -> str:
    """So that a fall between the ends is not read as a fall at every layer."""
    if passed.empty:
        return ""
    lowest = passed.depth[passed.kl_corrected.idxmin()]
    return f"Of the depths that pass the gate ({_listed(passed.depth)}), the price is lowest at {lowest}. "


def _posterior_claims(tables: Tables, prior: str) -> list[Claim]:
    kl, chains, gate = (
        select(tables[t], protocol="controlled", prior=prior) for t in ("kl", "chains", "gate")
    )
    falls = Rule(
        f"corrected_falls_{prior}",
        f"The price of mean-field falls from one hidden layer to many ({PRIOR_NAMES[prior]} prior).",
        "kl_corrected in nats at the least depth, less that at the greatest depth to pass the gate,",
        above=0,
        note=f"{_shape(gate[gate.passed])}Only the two ends are compared, and the layers narrow as they "
        f"multiply. {POSTERIOR_NOTE} A chain that visits symmetric modes averages their correlations away, "
        "so this is not the price within one mode.",
    )
    multimodal = Rule(
        f"often_multimodal_{prior}",
        f"The posterior often has a weight with several modes ({PRIOR_NAMES[prior]} prior).",
        "the share of chains that have mixed and in which a test rejects one mode for some weight",
        above=0.25,
        note=f"{POSTERIOR_NOTE} The paper says “sometimes”, from BIC and a histogram. BIC also finds "
        "components in one Gaussian, so it is not used here. Modes that no single weight shows are not "
        "seen.",
    )
    return [falls.judge(_corrected_fall(kl, gate)), multimodal.judge(_multimodal_share(chains, gate))]


def check(config: Config, tables: Tables) -> list[Claim]:
    curve = [claim for slope in config.slope for claim in _curve_claims(tables["kl"], abs(slope))]
    return curve + [claim for prior in sorted(config.prior) for claim in _posterior_claims(tables, prior)]


def _curve_finding(kl: pd.DataFrame, chains: pd.DataFrame) -> str:
    slope, depths = kl.slope.min(), sorted({kl.depth.min(), kl.depth.max()})

    def ends(fit: str, column: str) -> str:
        means = select(kl, slope=slope, fit=fit).groupby("depth")[column].mean()
        return " → ".join(f"{means[depth]:,.0f}" for depth in depths)

    return (
        f"Paper protocol, slope {slope:g}, depth {' → '.join(map(str, depths))}: the KL is "
        f"{ends('dominant', 'kl')} nats for the dominant mode, {ends('single', 'kl')} for one Gaussian and "
        f"{ends('single', 'kl_null')} without correlations. BIC finds several components in "
        f"{(chains.components > 1).sum()} of {len(chains)} chains, and in "
        f"{(chains.control_components > 1).sum()} of their unimodal controls."
    )


def _posterior_finding(prior: str, gate: pd.DataFrame) -> str:
    passed, refused = gate[gate.passed], gate[~gate.passed]
    parts = []
    if len(passed):
        values = ", ".join(f"{value:.2f}" for value in passed.kl_corrected)
        parts.append(f"kl_corrected is {values} nats at depth {_listed(passed.depth)}")
    if len(refused):
        parts.append(f"the gate refuses depth {_listed(refused.depth)} (gate.csv says why)")
    return f"Controlled, {PRIOR_NAMES[prior]} prior: {'; '.join(parts)}."


def findings(config: Config, tables: Tables) -> list[str]:
    kl, chains, gate = tables["kl"], tables["chains"], tables["gate"]
    lines = []
    if "paper" in config.protocol:
        lines.append(_curve_finding(select(kl, protocol="paper"), select(chains, protocol="paper")))
    lines += [_posterior_finding(*group) for group in select(gate, protocol="controlled").groupby("prior")]
    single = select(kl, fit="single")
    missing = kl.kl.isna().sum() + single[["kl_null", "kl_corrected"]].isna().sum().sum()
    return [
        *lines,
        f"Of {len(chains)} chains, {gate.repeats[~gate.mixed].sum()} are in settings that have not mixed, "
        f"{chains.stuck.sum()} are stuck and {(chains.divergences > 0).sum()} had divergences; "
        f"{missing} estimates are NaN.",
    ]
