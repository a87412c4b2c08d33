"""The claims about the posterior itself, which rest only on depths that pass the gate."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, exact, unavailable
from bnnexp.experiments.hmc_kl.claims import depths
from bnnexp.experiments.hmc_kl.claims.depths import DEEP, SHALLOW
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import MOST_ACCURACY_LOST, activation, control
from bnnexp.numerics.mcmc.diagnostics import MAX_RHAT
from bnnexp.report.words import listed
from bnnexp.runner.tables import Tables, select


def _gated(
    statistic: Callable[[pd.DataFrame], Estimate], gate: pd.DataFrame, start: int, kl: pd.DataFrame
) -> Estimate:
    """The statistic of `kl`, which holds the depths that passed, from depth `start` on."""
    if gate.empty:
        return unavailable("the full_size protocol was not run")
    gate, kl = gate[gate.depth >= start], kl[kl.depth >= start]
    if len(gate) < 2:
        return unavailable(f"the run has no more than one depth from {start} on")
    if kl.depth.nunique() == 1 and gate.passed.iloc[:2].all():
        return unavailable(f"the run has only one depth up to {kl.depth.max()}")
    if kl.depth.nunique() < 2 or kl.depth.min() > gate.depth.min():
        refused = gate[~gate.passed].iloc[0]
        return unavailable(f"the gate refuses depth {refused.depth}: {refused.reason}")
    return statistic(kl).with_reason(f"the run lacks depth {start}" if gate.depth.min() > start else "")


def _shape(gate: pd.DataFrame, column: str) -> str:
    """So that a fall between the ends is not read as a fall at every layer."""
    passed = gate[gate.passed].dropna(subset=column)
    if passed.empty:
        return ""
    return (
        f"Only the ends are compared; of the depths that count ({listed(passed.depth)}), the KL is lowest at "
        f"{passed.depth[passed[column].idxmin()]}. "
    )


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


def symmetric_claims(config: Config, tables: Tables, slope: float) -> list[Claim]:
    kl, gate = (select(tables[name], protocol="full_size", slope=slope) for name in ("kl", "gate"))
    kl = kl[kl.depth.isin(gate.depth[gate.passed])]
    fixed = "the width" if config.width else "the number of weights"
    networks, suffix = f"{activation(config, slope)} networks, with {fixed} fixed", f"slope_{slope:g}"
    note = (
        f"{_shape(gate, 'kl_symmetric')}{control(gate)} The KL is no evidence for or against the paper's "
        "claim."
    )
    halves = Rule(
        f"full_size_halves_{suffix}",
        "Depth more than halves the KL between the mean-field and full-covariance fits to all symmetric "
        f"copies of the posterior ({networks}).",
        "the KL at the greatest depth over that at one hidden layer",
        below=0.5,
        note=note,
    )
    keeps_falling = Rule(
        f"full_size_keeps_falling_{suffix}",
        "The KL between the mean-field and full-covariance fits to the posterior goes on falling beyond two "
        f"hidden layers ({networks}).",
        "the KL in nats at two hidden layers, less that at the greatest depth,",
        above=0,
        note=note,
    )
    local = Rule(
        f"full_size_local_halves_{suffix}",
        "Depth more than halves the KL between mean-field and full-covariance Gaussians fitted to the "
        f"curvature at one posterior draw ({networks}).",
        "that KL at the greatest depth over that at one hidden layer",
        below=0.5,
        note=f"{_shape(gate, 'kl_local')}The paper fits HMC's draws and makes no claim about the curvature, "
        "which is nearer to what variational inference meets.",
    )
    halving = partial(_gated, partial(_ratio_of_one_mode, gate), gate, SHALLOW)
    later_fall = _gated(depths.symmetric_fall, gate, 2, kl)
    local_ratio = _gated(partial(depths.ratio, column="kl_local"), gate, SHALLOW, kl)
    return [
        depths.judge_at_open_depths(halves, kl, halving),
        depths.refutable_only_at([DEEP], kl, keeps_falling.judge(later_fall)),
        _fits_predict(f"fits_predict_full_size_{suffix}", networks, gate),
        depths.refutable_only_at([DEEP], kl, local.judge(local_ratio)),
    ]
