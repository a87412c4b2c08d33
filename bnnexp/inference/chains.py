"""Chains as a `Posterior`: its arrays are each chain's draws, log densities, tallies and `Statistics`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.convergence import Mixing, chain_reason, mixing, monitored
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.mcmc.settings import Statistics, Trace
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target
from bnnexp.reasons import Reason
from bnnexp.runner.unit import Arrays

COUNTS = ("gradients", "transitions", "divergences", "depth_limit_hits")


def stacked(traces: Sequence[Trace], count: int | None = None) -> Arrays:
    """Each chain keeps `count` draws, or as many as the shortest has."""
    count = count or min(len(trace.draws) for trace in traces)
    chains = [
        {
            "draws": short.draws,
            "log_density": short.log_density,
            "tally": short.tally,
            **asdict(short.statistics),
        }
        for short in (trace.thinned(count) for trace in traces)
    ]
    return {name: np.array([chain[name] for chain in chains]) for name in chains[0]}


def statistics_of(arrays: Mapping[str, NDArray[Any]]) -> list[Statistics]:
    return list(map(Statistics, *(arrays[field.name].tolist() for field in fields(Statistics))))


def reference_reason(found: Mixing, arrays: Mapping[str, NDArray[Any]], stopped: str) -> Reason | None:
    """Why exact chains are no reference. `stopped` is what ended them, which decides the advice."""
    reason = chain_reason(found, statistics_of(arrays))
    return reason and reason.given(of="exact_chains", stopped=stopped)


def diagnosed(model: Model, arrays: Arrays, watched: NDArray[np.floating]) -> Posterior:
    """With the chains' mixing and counts, and no judgement of them."""
    found = mixing(monitored(model, arrays["draws"], arrays["log_density"], watched))
    counts = {name: int(arrays[name].sum()) for name in COUNTS}
    stuck = sum(chain.stuck for chain in statistics_of(arrays))
    return Posterior(
        model, arrays, {"chains": len(arrays["draws"]), **found._asdict(), **counts, "stuck_chains": stuck}
    )


def cost(target: Target, gradients: float, draws: int) -> tuple[float, int]:
    """Rough CPU seconds and peak bytes of a chain."""
    size = target.model.network.size
    each = 1.3e-10 * size * (target.rows + 30)
    return gradients * (
        1e-6 + each if target.compiled else 4e-4 + 5 * each
    ), 4 * target.x.nbytes + 24 * draws * size
