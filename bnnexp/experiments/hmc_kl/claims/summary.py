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
        return " → ".join(f"{means[depth]:,.0f}" for depth in depths)

    return (
        f"The paper's protocol, {activation(slope)}, depth {' → '.join(map(str, depths))}: the KL is "
        f"{ends('dominant', 'kl')} nats for the dominant mode, {ends('single', 'kl')} for one Gaussian and "
        f"{ends('single', 'kl_null')} without correlations. BIC finds several components in "
        f"{(chains.components > 1).sum()} of {len(chains)} chains, and in "
        f"{(chains.control_components > 1).sum()} of their unimodal controls."
    )


def _posterior_finding(gate: pd.DataFrame) -> str:
    first, refused, parts = gate.iloc[0], gate[~gate.passed], []
    for words, column, counts in (
        ("the KL is", "kl_symmetric", gate.passed),
        ("without the symmetry it is", "kl_halves", gate.halves_passed),
    ):
        if len(own := gate[counts].dropna(subset=column)):
            parts.append(
                f"{words} {listed(f'{kl:.2f}' for kl in own[column])} nats at depth {listed(own.depth)}"
            )
    if len(local := gate.kl_local[gate.passed].dropna()):
        parts.append(f"near one draw it is {span(local)}")
    if len(refused):
        parts.append(f"the gate refuses depth {listed(refused.depth)} (gate.csv says why)")
    choice = (
        f"prior {PRIOR_NAMES[first.prior]}" if first.protocol == "controlled" else activation(first.slope)
    )
    return f"The whole posterior, {PROTOCOL_NAMES[first.protocol]}, {choice}: {'; '.join(parts)}."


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
