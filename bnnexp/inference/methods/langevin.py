"""Short chains of microcanonical Langevin from several starts. With no accept step, they are biased."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference import chains
from bnnexp.inference.convergence import drift_reason, tuning_reason
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.reduction import ChainReduction, stacked_reductions
from bnnexp.inference.regions import Regions
from bnnexp.inference.settings import Budget
from bnnexp.numerics.mcmc.adaptation import run
from bnnexp.numerics.mcmc.lockstep import PlainDensity, chains_together, in_lockstep
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import in_weights, new_chain
from bnnexp.numerics.mcmc.transitions import LANGEVIN_STEPS
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code, Reason
from bnnexp.runner.unit import Arrays, Unit

PRIOR = "learned"

# Twice the reference's chains, each with this share of the budget of one of those.
BUDGET_SHARE = 1 / 40
# With fewer, a chain is still on its way from its random start when its tuning ends.
LEAST_GRADIENTS = 2000
DRAWS = 250  # of each chain, at most
# A prediction takes time for every draw, and neighbouring draws of these short chains differ little.
KEPT_DRAWS = 400
WATCHED_ROWS = 500
# Nats a row on the training rows. A smaller gain there is seldom over 0.05 on held-out rows.
SETTLED_NATS = 0.1
# A transition that diverges is tried again with a shorter step, so a few change no prediction.
MAX_RETRIED_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class LangevinJob:
    target: Target
    held: Sampler
    thin: int  # of the transitions that are reduced, which a large network does not all hold
    watched: NDArray[np.floating]
    regions: Regions | None


def sampler_for(gradients: int) -> Sampler:
    """The first half tunes the step."""
    transitions = gradients // 2 // LANGEVIN_STEPS
    draws = min(DRAWS, transitions)
    return Sampler("langevin", 0, draws, transitions // draws, prior_mass=True, langevin_start=gradients // 2)


def _chain(job: LangevinJob, seed: int, shared: PlainDensity | None = None) -> Arrays:
    model = job.target.model
    chain = new_chain(job.target, job.held, seed, shared=shared)
    if model.network.large:
        chain.observer = ChainReduction(model, job.watched, job.regions, job.thin)
    arrays = chains.stacked([in_weights(model, run(chain))])
    return arrays | stacked_reductions([chain.checkpoint()], DRAWS)


def _run(params: tuple[LangevinJob, tuple[int, ...]]) -> Arrays:
    job, seeds = params
    if len(seeds) == 1:
        return _chain(job, *seeds)
    return chains.joined(in_lockstep(job.target, [partial(_chain, job, seed) for seed in seeds]))


def _change_along(posterior: Posterior, target: Target) -> Reason | None:
    """Whether the training rows' predictions differ between the early and the late draws."""
    rows = slice(None, None, math.ceil(target.rows / WATCHED_ROWS))
    model = replace(target.model, likelihood=target.model.likelihood.blunted(posterior.parameters()))
    early, late = (
        predict(Posterior(model, {"draws": half}), target.x[rows], target.y[rows].astype(float)).nll
        for half in np.array_split(thinned(posterior).arrays["draws"], 2, axis=1)
    )
    gain = float((early - late).mean())
    return None if abs(gain) < SETTLED_NATS else Reason(Code.SCORE_DRIFTS, {"gain": gain})


def _review(job: LangevinJob, *each: Arrays) -> dict[str, Any]:
    """They need not mix, as the reference's must: how far that leaves them from it is measured."""
    target, arrays = job.target, chains.joined(each)
    posterior = chains.diagnosed(target.model, arrays, job.watched)
    # A learned noise or scale may go on drifting for ever, long after the predictions have stopped changing.
    drift = drift_reason(arrays["log_density"]) and _change_along(posterior, target)
    reason = tuning_reason(chains.statistics_of(arrays), MAX_RETRIED_SHARE) or drift
    return replace(posterior, reason=reason and reason.given(of="unadjusted_chains")).saved()


def thinned(posterior: Posterior) -> Posterior:
    step = max(1, posterior.arrays["log_density"].size // KEPT_DRAWS)
    each_draw = "draws", "log_density", "tally"
    kept = {name: posterior.arrays[name][:, step - 1 :: step].copy() for name in each_draw}
    return replace(posterior, arrays={**posterior.arrays, **kept})


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    sampling, where = budget.sampling, target.label
    gradients = max(LEAST_GRADIENTS, int(BUDGET_SHARE * sampling.gradients))
    sampler = sampler_for(gradients)
    held = chains.thinned_to_fit(sampler, target.model, sampling.chains)
    job = LangevinJob(target, held, sampler.thin, sampling.watched, sampling.regions)
    seeds = tuple(seed_from(seed, "langevin", n) for n in range(2 * sampling.chains))
    (seconds, memory), together = chains.cost(target, gradients, DRAWS), chains_together(target)
    each = []
    for first in range(0, len(seeds), together):
        own = seeds[first : first + together]
        more = (len(own) - 1) * gradients * target.gradient_seconds()
        each.append(Unit(_run, (job, own), f"langevin {first} {where}", seconds + more, len(own) * memory))
    return Unit(_review, job, f"langevin {where}", 0.3, len(seeds) * memory, tuple(each))
