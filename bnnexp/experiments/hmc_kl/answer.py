"""What the KL over the whole posterior, and the paper's estimate, do and do not show."""

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import control
from bnnexp.report.words import by_verdict, layers
from bnnexp.runner.claims import Claim
from bnnexp.runner.tables import Tables, select


def _posterior(tables: Tables, claims: dict[str, Claim]) -> list[str]:
    gate = select(tables["gate"], protocol="full_size", passed=True)
    gate = gate[gate.slope == gate.slope.min()]
    if len(gate) < 2:
        return []
    first, last = gate.iloc[0], gate.iloc[-1]
    change = by_verdict(
        claims.get(f"full_size_halves_slope_{first.slope:g}"),
        "It more than halves with depth",
        "Depth does not halve it",
        "This run does not settle whether depth halves it",
    )
    return [
        "Our KL over the whole posterior does not show whether depth makes mean-field cheaper. "
        f"{change}: it is {first.kl_symmetric:.2f} nats with {layers(first.depth)} and "
        f"{last.kl_symmetric:.2f} with {last.depth}. {control(gate)} Near a single draw, where variational "
        f"inference works, the KL is {first.kl_local:,.0f} and {last.kl_local:,.0f} nats."
    ]


def _estimate(tables: Tables, claims: dict[str, Claim]) -> list[str]:
    single = select(tables["kl"], protocol="paper", fit="single")
    if single.depth.nunique() < 2:
        return []
    slope = single.slope.min()
    means = select(single, slope=slope).groupby("depth")[["kl", "kl_null"]].mean()
    first, last = means.iloc[0], means.iloc[-1]
    lead = by_verdict(
        claims.get(f"fall_exceeds_null_slope_{slope:g}"),
        "Figure 6's estimate of the price falls further than its sampler explains.",
        "Figure 6's estimate of the price measures its short chains, not the posterior.",
        "Figure 6's estimate of the price is not shown to measure the posterior.",
    )
    return [
        f"{lead} One Gaussian fitted to its draws gives {first.kl:,.0f} nats with {layers(means.index[0])} "
        f"and {last.kl:,.0f} with {means.index[-1]}; with every correlation removed from the draws, "
        f"{first.kl_null:,.0f} and {last.kl_null:,.0f}."
    ]


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    return _posterior(tables, claims) + _estimate(tables, claims)
