"""What the paper's estimate, and the KL over the whole posterior, do and do not show."""

from bnnexp.claims import Claim
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import PROSE
from bnnexp.runner.tables import Tables, select


def _estimate(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    kl = select(tables["kl"], protocol="paper")
    if kl.depth.nunique() < 2:
        return []
    slope = kl.slope.min()
    dominant, single = (
        select(kl, slope=slope, fit=fit).groupby("depth", as_index=False)[["kl", "kl_null"]].mean()
        for fit in ("dominant", "single")
    )
    return PROSE.paragraphs(
        "answer_estimate",
        departs=bool(config.departures),
        verdict=claims[f"fall_exceeds_null_slope_{slope:g}"].verdict,
        dominant=list(dominant.itertuples()),
        single=list(single.itertuples()),
    )


def _posterior(tables: Tables, claims: dict[str, Claim]) -> list[str]:
    gate = select(tables["gate"], protocol="full_size", passed=True)
    gate = gate[gate.slope == gate.slope.min()]
    if len(gate) < 2:
        return []
    first, last = gate.iloc[0], gate.iloc[-1]
    verdict = claims[f"full_size_halves_slope_{first.slope:g}"].verdict
    accuracies = gate.reindex(columns=["accuracy_full", "accuracy_meanfield", "accuracy_chains"])
    fitted, chains = accuracies.iloc[:, :2].max(axis=None), accuracies.accuracy_chains.min()
    return PROSE.paragraphs(
        "answer_posterior", verdict=verdict, first=first, last=last, accuracy=fitted, chains=chains
    )


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    return _estimate(config, tables, claims) + _posterior(tables, claims)
