"""The reference where chains do not mix: many shorter ones, which give a stable answer if they agree.

It weighs the posterior's basins by how often a start falls into them, and not by their mass, so it is not
the exact posterior. The practice is that of Sommer et al., Microcanonical Langevin Ensembles (2025).
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.chains import diagnosed, stacked, statistics_of
from bnnexp.inference.convergence import drift_reason, tuning_reason
from bnnexp.inference.distances import TOLERANCES, distances
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.mcmc.adaptation import tune_langevin, warm_up
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import in_weights, new_chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise, LearnedNoise
from bnnexp.numerics.model.prior import LearnedScales
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code, Reason
from bnnexp.runner.unit import Arrays

# For each long chain: so many short ones in each wave, each with this share of its budget for exact moves.
WAVES, BUDGET_SHARE = (12, 4, 8), 1 / 32
LANGEVIN_SHARES = (1 / 3, 1 / 3, 2 / 3, 4 / 3)  # of that again, beforehand
DRAWS = 64  # of each
WARMUP = 40
HALVINGS = 6
# The axes along which draws are halved, and what a difference between those halves is called.
CHAINS, EARLY_AND_LATE = 0, 1
CODES = {CHAINS: Code.CHAINS_DIFFER, EARLY_AND_LATE: Code.DRAWS_DIFFER}


def short_sampler(long: Sampler, gradients: int) -> Sampler:
    """The gradients hold the draws even if every trajectory is longest."""
    depth = int(np.clip(math.log2(gradients / (DRAWS + WARMUP / 4)), 1, long.max_depth))
    return replace(long, warmup=WARMUP, draws=DRAWS, max_depth=depth, prior_mass=True, langevin_start=0)


def _settle(chains: list[Chain], gradients: int) -> None:
    """Langevin, for twice as long as so far each time, until the chains' log density stops climbing."""
    before = None
    for length in (gradients * share for share in LANGEVIN_SHARES):
        moves = [tune_langevin(chain, math.ceil(length)) for chain in chains]
        now = np.array(
            [chain.step(move, DRAWS)[1].log_density for chain, move in zip(chains, moves, strict=True)]
        )
        if before is not None and not drift_reason(np.hstack([before, now])):
            return
        before = now


def run_short_chains(target: Target, sampler: Sampler, gradients: int, seeds: list[int]) -> Arrays:
    """Exact chains of so many gradients, each from where Langevin leaves a random start."""
    chains = [new_chain(target, sampler, seed) for seed in seeds]
    _settle(chains, gradients)
    for chain in chains:
        end = chain.gradients + gradients
        warm_up(chain)
        chain.draw(DRAWS)
        chain.draw_until(end)
    return stacked([in_weights(target.model, chain.trace()) for chain in chains])


def _between_halves(posterior: Posterior, x: NDArray[np.floating], axis: int) -> dict[str, float]:
    """Between halves of the chains, or of their draws.

    The chains' order is an accident, and one halving of them errs by a tenth, so several are averaged.
    """
    draws, rng = posterior.arrays["draws"], np.random.default_rng(0)
    orders = [np.arange(len(draws))] if axis else [rng.permutation(len(draws)) for _ in range(HALVINGS)]
    found = []
    for order in orders:
        halves = np.array_split(draws[order], 2, axis)
        first, second = (predict(Posterior(posterior.model, {"draws": half}), x) for half in halves)
        found.append(distances(first, second))
    return {name: float(np.mean([each[f"{name}_distance"] for each in found])) for name in TOLERANCES}


def _excess(found: dict[str, float], axis: int, measures: Iterable[str] = TOLERANCES) -> Reason | None:
    for name in measures:
        if not found[name] < TOLERANCES[name]:
            facts = {"measure": name, "distance": found[name], "tolerance": TOLERANCES[name]}
            return Reason(CODES[axis], facts)
    return None


def instability(posterior: Posterior, x: NDArray[np.floating], measures: Iterable[str]) -> Reason | None:
    """Whether the predictions at x depend on which chains, or which part of them, are taken."""
    for axis in CODES:
        if reason := _excess(_between_halves(posterior, x, axis), axis, measures):
            return reason.given(of="pooled_chains")
    return None


def pooled(model: Model, arrays: Arrays, watched: NDArray[np.floating]) -> tuple[Posterior, bool]:
    """The posterior, and whether only more chains are lacking, and twice as many should be enough.

    Its `reference` is `pooled` or `none`. Short chains are never called mixed, as long ones were not.
    """
    posterior, factor = diagnosed(model, arrays, watched), math.inf
    reason = (
        tuning_reason(statistics_of(arrays))
        or drift_reason(arrays["log_density"])
        or _excess(_between_halves(posterior, watched, EARLY_AND_LATE), EARLY_AND_LATE)
    )
    if not reason and (reason := _excess(across := _between_halves(posterior, watched, CHAINS), CHAINS)):
        # Between independent chains the distance falls as the square root of their number.
        factor = max(distance / TOLERANCES[name] for name, distance in across.items()) ** 2
        reason = reason.given(factor=float(np.ceil(factor)))
    if reason:
        reason = reason.given(
            of="pooled_chains",
            chains=len(arrays["draws"]),
            learned_scales=isinstance(model.prior, LearnedScales),
            one_noise=isinstance(model.likelihood, FixedNoise | LearnedNoise),
        )
    diagnostics = {**posterior.diagnostics, "reference": "none" if reason else "pooled"}
    return replace(posterior, diagnostics=diagnostics, reason=reason), factor < 2
