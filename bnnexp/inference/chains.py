"""Chains as a `Posterior`: its arrays are each chain's draws, log densities, tallies and `Statistics`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.convergence import Mixing, chain_reason, mixing
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import kept_draws, monitored_at
from bnnexp.numerics.mcmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target
from bnnexp.reasons import Reason
from bnnexp.runner.unit import Arrays

COUNTS = ("gradients", "transitions", "divergences", "depth_limit_hits")
CALL_SECONDS = 2e-4  # of a gradient by autograd


def stacked(traces: Sequence[Trace]) -> Arrays:
    """Each chain keeps as many draws as the shortest has."""
    count = min(len(trace.draws) for trace in traces)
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


def joined(groups: Sequence[Arrays]) -> Arrays:
    """The chains of several groups as one, with the arrays that the last group has."""
    return {name: np.concatenate([own[name] for own in groups]) for name in groups[-1]}


def statistics_of(arrays: Mapping[str, NDArray[Any]]) -> list[Statistics]:
    return list(map(Statistics, *(arrays[field.name].tolist() for field in fields(Statistics))))


def reference_reason(found: Mixing, arrays: Mapping[str, NDArray[Any]], stopped: str) -> Reason | None:
    """Why exact chains are no reference. `stopped` is what ended them, which decides the advice."""
    reason = chain_reason(found, statistics_of(arrays))
    return reason and reason.given(of="exact_chains", stopped=stopped)


def diagnosed(model: Model, arrays: Arrays, watched: NDArray[np.floating]) -> Posterior:
    """With the chains' mixing and counts, and no judgement of them."""
    found = mixing(monitored_at(Posterior(model, arrays), watched, "watched"))
    counts = {name: int(arrays[name].sum()) for name in COUNTS}
    stuck = sum(chain.stuck for chain in statistics_of(arrays))
    return Posterior(
        model, arrays, {"chains": len(arrays["draws"]), **found._asdict(), **counts, "stuck_chains": stuck}
    )


def thinned_to_fit(sampler: Sampler, model: Model, chains: int) -> Sampler:
    """The same transitions, of which a large network keeps fewer.

    NUTS may come to hold twice its sampler's draws, and Langevin runs twice as many chains.
    """
    if not model.network.large:
        return sampler
    sparser = math.ceil(sampler.draws / max(2, kept_draws(model) // (2 * max(4, chains))))
    return replace(sampler, draws=max(2, sampler.draws // sparser), thin=sampler.thin * sparser)


def cost(target: Target, gradients: float, draws: int) -> tuple[float, int]:
    """Rough CPU seconds and peak bytes of a chain."""
    network = target.model.network
    draws = min(draws, kept_draws(target.model)) if network.large else draws
    seconds = gradients * (target.gradient_seconds() + (1e-6 if target.compiled else CALL_SECONDS))
    return seconds, 4 * target.x.nbytes + 24 * draws * network.size
