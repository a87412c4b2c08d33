"""The claims about the posterior itself, which rest only on depths that pass the gate."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from scipy import stats

from bnnexp.claims import CONFIDENCE, MIN_REPEATS, Claim, Estimate, Rule, exact, unavailable
from bnnexp.experiments.hmc_kl.claims import depths
from bnnexp.experiments.hmc_kl.claims.depths import DEEP, SHALLOW
from bnnexp.experiments.hmc_kl.words import MOST_ACCURACY_LOST, PRIOR_NAMES, activation, control, listed
from bnnexp.numerics.mcmc.diagnostics import MAX_RHAT
from bnnexp.report.words import span
from bnnexp.runner.tables import Tables, select

MODES_LEVEL = 0.05
OFTEN = 0.25  # of the chains
SIZES = {"full_size": "with the number of weights fixed", "one_width": "with the width fixed"}


def _gated(
    statistic: Callable[[pd.DataFrame], Estimate],
    gate: pd.DataFrame,
    protocol: str,
    start: int,
    kl: pd.DataFrame,
) -> Estimate:
    """The statistic of `kl`, which holds the depths that passed, from depth `start` on."""
    if gate.empty:
        return unavailable(f"the {protocol} protocol was not run")
    gate, kl = gate[gate.depth >= start], kl[kl.depth >= start]
    if len(gate) < 2:
        return unavailable(f"the run has no more than one depth from {start} on")
    if kl.depth.nunique() < 2 or kl.depth.min() > gate.depth.min():
        refused = gate[~gate.passed].iloc[0]
        return unavailable(f"the gate refuses depth {refused.depth}: {refused.reason}")
    return statistic(kl).with_reason(f"the run lacks depth {start}" if gate.depth.min() > start else "")


def _passed(tables: Tables, **setting: object) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `kl` at the depths that pass the gate, and the rows of `gate` at all."""
    kl, gate = (select(tables[name], **setting) for name in ("kl", "gate"))
    return kl[kl.depth.isin(gate.depth[gate.passed])], gate


def _shape(gate: pd.DataFrame, column: str) -> str:
    """So that a fall between the ends is not read as a fall at every layer."""
    passed = gate[gate.passed].dropna(subset=column)
    if passed.empty:
        return ""
    return (
        f"Only the ends are compared; of the depths that count ({listed(passed.depth)}), the KL is lowest at "
        f"{passed.depth[passed[column].idxmin()]}. "
    )


def _symmetric_note(gate: pd.DataFrame) -> str:
    shape = _shape(gate, "kl_symmetric")
    return f"{shape}{control(gate)} The KL is no evidence for or against the paper's claim."


def _fits_predict(name: str, networks: str, gate: pd.DataFrame) -> Claim:
    rule = Rule(
        name,
        f"The Gaussians whose KL is measured over the whole posterior predict as its draws do ({networks}).",
        "the accuracy of the chains' draws less that of the full-covariance fit's, where this is greatest,",
        below=MOST_ACCURACY_LOST,
        note="This is the control on that KL: unless it holds, the KL is not about predictions.",
    )
    lost = (gate.accuracy_chains - gate.accuracy_full)[gate.passed].dropna()
    if lost.empty:
        return rule.judge(unavailable("needs a classification, and a depth that passes the gate"))
    return rule.judge(exact(lost.max()))


def _ratio_of_one_mode(gate: pd.DataFrame, kl: pd.DataFrame) -> Estimate:
    """A chain's own draws have the symmetric covariance only if it passes between the copies."""
    worst = gate[gate.depth.isin([kl.depth.min(), kl.depth.max()])].weights_rhat.max(skipna=False)
    apart = f"the chains keep to different symmetric copies of the network (a weight's R-hat is {worst:.2f})"
    return depths.ratio(kl, "kl_symmetric").with_reason("" if worst <= MAX_RHAT else apart)


def symmetric_claims(tables: Tables, protocol: str, slope: float) -> list[Claim]:
    kl, gate = _passed(tables, protocol=protocol, slope=slope)
    networks, suffix = f"{activation(slope)} networks, {SIZES[protocol]}", f"slope_{slope:g}"
    note = _symmetric_note(gate)
    halves = Rule(
        f"{protocol}_halves_{suffix}",
        "Depth more than halves the KL between the mean-field and full-covariance fits to all symmetric "
        f"copies of the posterior ({networks}).",
        "the KL at the greatest depth over that at one hidden layer",
        below=0.5,
        note=note,
    )
    keeps_falling = Rule(
        f"{protocol}_keeps_falling_{suffix}",
        "The KL between the mean-field and full-covariance fits to the posterior goes on falling beyond two "
        f"hidden layers ({networks}).",
        "the KL in nats at two hidden layers, less that at the greatest depth,",
        above=0,
        note=note,
    )
    local = Rule(
        f"{protocol}_local_halves_{suffix}",
        "Depth more than halves the KL between mean-field and full-covariance Gaussians fitted to the "
        f"curvature at one posterior draw ({networks}).",
        "that KL at the greatest depth over that at one hidden layer",
        below=0.5,
        note=f"{_shape(gate, 'kl_local')}The paper fits HMC's draws and makes no claim about the curvature, "
        "which is nearer to what variational inference meets.",
    )
    halving = partial(_gated, partial(_ratio_of_one_mode, gate), gate, protocol, SHALLOW)
    later_fall = _gated(depths.symmetric_fall, gate, protocol, 2, kl)
    local_ratio = _gated(partial(depths.ratio, column="kl_local"), gate, protocol, SHALLOW, kl)
    return [
        depths.judge_at_open_depths(halves, kl, halving)
        if protocol == "full_size"
        else depths.refutable_only_at([DEEP], kl, halves.judge(halving(kl))),
        depths.refutable_only_at([DEEP], kl, keeps_falling.judge(later_fall)),
        _fits_predict(f"fits_predict_{protocol}_{suffix}", networks, gate),
        depths.refutable_only_at([DEEP], kl, local.judge(local_ratio)),
    ]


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
    if not reason and low <= OFTEN < high and (slow := int((possible & ~found).sum())):
        reason = f"{slow} of {len(chains)} chains move too slowly, in some weight, to rule out a second mode"
    return Estimate(float(found.mean()), low, high, reason)


def controlled_claims(tables: Tables, prior: str) -> list[Claim]:
    kl, gate = _passed(tables, protocol="controlled", prior=prior)
    chains = select(tables["chains"], protocol="controlled", prior=prior)
    networks = f"small ReLU networks, prior {PRIOR_NAMES[prior]}"
    size = f"The networks have {span(chains['size'])} weights and biases. " if len(chains) else ""
    falls = Rule(
        f"corrected_falls_{prior}",
        "The KL between the mean-field and full-covariance fits to the posterior is lower with many hidden "
        f"layers than with one ({networks}).",
        "the KL in nats at one hidden layer, less that at the greatest depth,",
        above=0,
        note=f"{size}{_symmetric_note(gate)}",
    )
    multimodal = Rule(
        f"often_multimodal_{prior}",
        f"Once HMC has converged, some weight's posterior often has several modes ({networks}).",
        "the share of chains that have mixed and in which a test rejects one mode for some weight",
        above=OFTEN,
        note=f"{size}The paper says only “sometimes”, of its larger networks, from BIC and a histogram. BIC "
        "also finds components in one Gaussian, so it is not used here. Modes that no single weight shows "
        "are not seen.",
    )
    fall = _gated(depths.symmetric_fall, gate, "controlled", SHALLOW, kl)
    return [
        depths.refutable_only_at([DEEP], kl, falls.judge(fall)),
        _fits_predict(f"fits_predict_controlled_{prior}", networks, gate),
        multimodal.judge(_multimodal_share(chains, gate)),
    ]
