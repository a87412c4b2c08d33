"""What the KL over the whole posterior, and the paper's estimate, do and do not show."""

from bnnexp.claims import Claim
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.words import control
from bnnexp.report.words import by_verdict, layers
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
        "It does not halve with depth, going",
        "It is not shown to halve with depth, going",
    )
    return [
        "With chains that have converged, the same KL does not show whether depth helps mean-field. "
        f"{change}, from {first.kl_symmetric:.2f} nats with {layers(first.depth)} to {last.kl_symmetric:.2f} "
        f"with {last.depth}. But it compares Gaussians that average over the network's symmetric modes. "
        f"{control(gate)} Within one mode, the KL is {first.kl_local:,.0f} nats with {layers(first.depth)} "
        f"and {last.kl_local:,.0f} with {last.depth}."
    ]


def _estimate(tables: Tables, claims: dict[str, Claim]) -> list[str]:
    single = select(tables["kl"], protocol="paper", fit="single")
    if single.depth.nunique() < 2:
        return []
    slope = single.slope.min()
    means = select(single, slope=slope).groupby("depth")[["kl", "kl_null"]].mean()
    first, last = means.iloc[0], means.iloc[-1]
    dominant = select(tables["kl"], protocol="paper", fit="dominant", slope=slope).groupby("depth").kl.mean()
    lead = by_verdict(
        claims.get(f"fall_exceeds_null_slope_{slope:g}"),
        "In our rerun, the KL of the paper's Figure 6 falls further than its sampler explains.",
        "In our rerun, the falling KL of the paper's Figure 6 comes from its sampler, not the posterior.",
        "In our rerun, the KL of the paper's Figure 6 is not shown to measure the posterior.",
    )
    return [
        f"{lead} The paper's estimate goes from {dominant.iloc[0]:,.0f} nats with {layers(means.index[0])} "
        f"to {dominant.iloc[-1]:,.0f} with {means.index[-1]}. One Gaussian on all draws gives "
        f"{first.kl:,.0f} and {last.kl:,.0f}, and with every correlation removed from them, "
        f"{first.kl_null:,.0f} and {last.kl_null:,.0f}."
    ]


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    return _estimate(tables, claims) + _posterior(tables, claims)
