"""What a run found, in a few sentences."""

import pandas as pd

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import PRIOR_NAMES, PROTOCOL_NAMES, activation, listed
from bnnexp.report.words import span, warning_if
from bnnexp.runner.tables import Tables, select


def _curve_finding(kl: pd.DataFrame, chains: pd.DataFrame) -> str:
    slope, depths = kl.slope.min(), sorted({kl.depth.min(), kl.depth.max()})

    def ends(fit: str, column: str) -> str:
        means = select(kl, slope=slope, fit=fit).groupby("depth")[column].mean()
        return " and ".join(f"{means[depth]:,.0f} nats at depth {depth}" for depth in depths)

    return (
        f"Under the paper's protocol with {activation(slope)} networks, the dominant mode's KL is "
        f"{ends('dominant', 'kl')}. For one Gaussian it is {ends('single', 'kl')}, and without correlations "
        f"it is {ends('single', 'kl_null')}. BIC finds several components in {(chains.components > 1).sum()} "
        f"of {len(chains)} chains, and in {(chains.control_components > 1).sum()} of their unimodal controls."
    )


def _posterior_finding(gate: pd.DataFrame) -> str:
    first, refused, parts = gate.iloc[0], gate[~gate.passed], []
    for words, column, counts in (
        ("the KL over the whole posterior is", "kl_symmetric", gate.passed),
        ("without the symmetry it is", "kl_halves", gate.halves_passed),
    ):
        if len(own := gate[counts].dropna(subset=column)):
            values = listed(f"{kl:.2f}" for kl in own[column])
            parts.append(f"{words} {values} nats at depth {listed(own.depth)}")
    if len(local := gate.kl_local[gate.passed].dropna()):
        parts.append(f"near one draw it is {span(local)} nats")
    if len(refused):
        parts.append(f"the gate refuses depth {listed(refused.depth)} (gate.csv says why)")
    if first.protocol == "controlled":
        networks = f"small networks with prior {PRIOR_NAMES[first.prior]}"
    else:
        networks = f"{activation(first.slope)} networks with {PROTOCOL_NAMES[first.protocol]}"
    return f"In {networks}, {'; '.join(parts)}."


def findings(config: Config, tables: Tables) -> list[str]:
    kl, chains, gate = tables["kl"], tables["chains"], tables["gate"]
    lines = []
    if "paper" in config.protocol:
        lines.append(_curve_finding(select(kl, protocol="paper"), select(chains, protocol="paper")))
    for protocol in ("full_size", "one_width", "controlled"):
        curves = select(gate, protocol=protocol).groupby(["prior", "slope"])
        lines += [_posterior_finding(rows) for _, rows in curves]
    single = select(kl, fit="single")
    missing = kl.kl.isna().sum() + single.kl_null.isna().sum()
    missing += single.kl_symmetric[single.protocol != "paper"].isna().sum()
    counts = (
        f"Of {len(chains)} chains, {gate.repeats[~gate.mixed].sum()} are in settings that have not mixed, "
        f"{chains.stuck.sum()} are stuck and {(chains.divergences > 0).sum()} had divergences; "
        f"{missing} estimates are NaN."
    )
    # The paper's own chains are not expected to mix.
    return [*lines, warning_if(missing or not gate.mixed[gate.protocol != "paper"].all(), counts)]
