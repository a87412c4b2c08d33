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
from bnnexp.inference.convergence import drift_fault, tuning_fault
from bnnexp.inference.distances import TOLERANCES, plain_distances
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
from bnnexp.runner.unit import Arrays

# For each long chain: so many short ones in each wave, each with this share of its budget for exact moves.
WAVES, BUDGET_SHARE = (12, 4, 8), 1 / 32
LANGEVIN_SHARES = (1 / 3, 1 / 3, 2 / 3, 4 / 3)  # of that again, beforehand
DRAWS = 64  # of each
WARMUP = 40
HALVINGS = 6
PARTS = "halves of the chains", "early and late draws"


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
        if before is not None and not drift_fault(np.hstack([before, now])):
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


def _distances(posterior: Posterior, x: NDArray[np.floating], axis: int) -> dict[str, float]:
    """Between halves of the chains (axis 0) or of their draws (1).

    The chains' order is an accident, and one halving of them errs by a tenth, so several are averaged.
    """
    draws, rng = posterior.arrays["draws"], np.random.default_rng(0)
    orders = [np.arange(len(draws))] if axis else [rng.permutation(len(draws)) for _ in range(HALVINGS)]
    found = []
    for order in orders:
        halves = (
            Posterior(posterior.model, {"draws": half}) for half in np.array_split(draws[order], 2, axis)
        )
        found.append(plain_distances(*(predict(half, x) for half in halves)))
    return {aspect: float(np.mean([each[aspect] for each in found])) for aspect in TOLERANCES}


def _excess(found: dict[str, float], aspects: Iterable[str] = TOLERANCES) -> str:
    for aspect in aspects:
        if not found[aspect] < TOLERANCES[aspect]:
            return f"differ in {aspect} by {found[aspect]:.2g}, over {TOLERANCES[aspect]}"
    return ""


def _change_along(posterior: Posterior, x: NDArray[np.floating]) -> str:
    """How the predictions at x differ between the chains' early and late draws; or nothing if they agree."""
    excess = _excess(_distances(posterior, x, 1))
    return excess and f"{PARTS[1]} {excess}"


def instability(posterior: Posterior, x: NDArray[np.floating], aspects: Iterable[str]) -> str:
    """Where the predictions at x depend on which chains, or which part of them, are taken; or nothing."""
    for axis, parts in enumerate(PARTS):
        if excess := _excess(_distances(posterior, x, axis), aspects):
            return f"{parts} {excess}"
    return ""


def _advice(model: Model) -> str:
    if isinstance(model.prior, LearnedScales):
        return "prior=fan_in mixes far sooner"
    if isinstance(model.likelihood, FixedNoise | LearnedNoise):
        return "a wider layer or a fixed, larger noise may help"
    return "a wider layer may help"


def pooled(model: Model, arrays: Arrays, watched: NDArray[np.floating]) -> tuple[Posterior, bool]:
    """The posterior, and whether only more chains are lacking, and twice as many should be enough.

    Its `reference` is `pooled` or `none`. Short chains are never called mixed, as long ones were not.
    """
    posterior = diagnosed(model, arrays, watched)
    advice = _advice(model)
    fault = tuning_fault(statistics_of(arrays)) or drift_fault(arrays["log_density"])
    fault, near = fault or _change_along(posterior, watched), False
    if not fault and (excess := _excess(across := _distances(posterior, watched, 0))):
        # Between independent chains the distance falls as the square root of their number.
        factor = max(distance / TOLERANCES[aspect] for aspect, distance in across.items()) ** 2
        near, fault = factor < 2, f"{PARTS[0]} {excess}"
        advice = f"raise chains about {np.ceil(factor):.0f}-fold"
    diagnostics = {**posterior.diagnostics, "reference": "none" if fault else "pooled"}
    reason = f"the chains did not mix, and {len(arrays['draws'])} more cannot be pooled ({fault}; {advice})"
    return replace(posterior, diagnostics=diagnostics, reason=reason if fault else ""), near
