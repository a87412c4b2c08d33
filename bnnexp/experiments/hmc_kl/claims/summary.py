"""What a run found, in a few sentences and tables."""

import pandas as pd

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import PROSE, activation
from bnnexp.runner.tables import Tables, select


def _named(config: Config, rows: pd.DataFrame) -> list[dict[str, object]]:
    """Each with the name of its `network`, which are kept together."""
    ordered = rows.sort_values(["slope", "depth"]).to_dict("records")
    return [row | {"network": activation(config, row["slope"])} for row in ordered]


def _estimate(config: Config, kl: pd.DataFrame, chains: pd.DataFrame) -> list[str]:
    ends = kl[kl.depth.isin([kl.depth.min(), kl.depth.max()])]
    dominant, single = (select(ends, fit=fit).groupby(["slope", "depth"]) for fit in ("dominant", "single"))
    means = single[["kl", "kl_null"]].mean().assign(dominant=dominant.kl.mean()).reset_index()
    return PROSE.paragraphs(
        "findings_estimate",
        rows=_named(config, means),
        chains=len(chains),
        split=(chains.components > 1).sum(),
        controls_split=(chains.control_components > 1).sum(),
    )


def _failures(kl: pd.DataFrame, chains: pd.DataFrame, gate: pd.DataFrame) -> list[str]:
    missing = kl.kl.isna().sum() + select(kl, fit="single").kl_null.isna().sum()
    missing += select(kl, protocol="full_size").kl_symmetric.isna().sum()
    return PROSE.paragraphs(
        "findings_failures",
        # The paper's own chains are not expected to mix.
        wrong=missing or not select(gate, protocol="full_size").mixed.all(),
        chains=len(chains),
        unmixed=gate.repeats[~gate.mixed].sum(),
        stuck=chains.stuck.sum(),
        divergent=(chains.divergences > 0).sum(),
        missing=missing,
    )


def findings(config: Config, tables: Tables) -> list[str]:
    kl, chains, gate = tables["kl"], tables["chains"], tables["gate"]
    lines = []
    if len(short := select(chains, protocol="paper")):
        lines += _estimate(config, select(kl, protocol="paper"), short)
    if len(long := select(gate, protocol="full_size")):
        lines += PROSE.paragraphs("findings_posterior", rows=_named(config, long))
    return [*lines, *_failures(kl, chains, gate)] if lines else []
