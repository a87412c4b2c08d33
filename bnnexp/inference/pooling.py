"""The reference where chains do not mix: many shorter ones, which give a stable answer if they agree.

It weighs the posterior's basins by how often a start falls into them, and not by their mass, so it is not
the exact posterior. The practice is that of Sommer et al., Microcanonical Langevin Ensembles (2025).
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.chains import diagnosed, stacked, statistics_of
from bnnexp.inference.convergence import drift_fault, tuning_fault
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.scores import TOLERANCES, plain_distances
from bnnexp.numerics.mcmc.adaptation import warm_up
from bnnexp.numerics.mcmc.network import in_weights, new_chain
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.model import Model, Problem
from bnnexp.runner.unit import Arrays

# Each long chain's budget is spent again on so many short ones.
SHORT_CHAINS = 12
DRAWS = 64  # of each
WARMUP = 40
ADVICE = "a wider layer or a fixed, larger noise may help"


def short_sampler(long: Sampler, gradients: int) -> Sampler:
    """A quarter of the gradients is Langevin, and the rest holds the draws if every trajectory is longest."""
    depth = int(np.clip(math.log2(0.7 * gradients / DRAWS), 1, long.max_depth))
    return replace(
        long, warmup=WARMUP, draws=DRAWS, max_depth=depth, prior_mass=True, langevin_start=gradients // 4
    )


def run_short_chains(problem: Problem, sampler: Sampler, gradients: int, seeds: list[int]) -> Arrays:
    traces = []
    for seed in seeds:
        chain = new_chain(problem.model, problem.x, problem.y, sampler, seed)
        warm_up(chain)
        chain.draw(DRAWS)
        chain.draw_until(gradients)
        traces.append(in_weights(problem.model, chain.trace()))
    return stacked(traces)


def instability(
    posterior: Posterior, x: NDArray[np.floating], aspects: tuple[str, ...] = (*TOLERANCES,)
) -> str:
    """Where the predictions at x depend on which chains, or which part of them, are taken; or nothing."""
    for axis, parts in enumerate(("halves of the chains", "early and late draws")):
        halves = np.array_split(posterior.arrays["draws"], 2, axis=axis)
        found = plain_distances(*(predict(Posterior(posterior.model, {"draws": half}), x) for half in halves))
        for aspect in aspects:
            if not found[aspect] < TOLERANCES[aspect]:
                return f"{parts} differ in {aspect} by {found[aspect]:.2g}, over {TOLERANCES[aspect]}"
    return ""


def pooled(model: Model, arrays: Arrays, watched: NDArray[np.floating]) -> Posterior:
    """Its `reference` is `pooled` or `none`. Short chains are never called mixed, as long ones were not."""
    posterior = diagnosed(model, arrays, watched)
    fault = (
        tuning_fault(statistics_of(arrays))
        or drift_fault(arrays["log_density"])
        or instability(posterior, watched)
    )
    diagnostics = {**posterior.diagnostics, "reference": "none" if fault else "pooled"}
    if not fault:
        return replace(posterior, diagnostics=diagnostics)
    advice = ADVICE if model.likelihood == "gaussian" else "a wider layer may help"
    reason = f"the chains did not mix, and {len(arrays['draws'])} more cannot be pooled ({fault}; {advice})"
    return replace(posterior, diagnostics=diagnostics, reason=reason)
