"""The reference: exact chains of NUTS, which go on until they have mixed."""

import math
from dataclasses import replace

import numpy as np

from bnnexp.inference.chains import thinned_to_fit
from bnnexp.inference.settings import Budget, Sampling
from bnnexp.inference.stages import staged
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Unit

MOST_KEPT = 1000  # of a fixed number of draws; more are thinned
# A trajectory may double so often, but no more than lets the budget hold so many of the longest.
MAX_DEPTH, LEAST_TRAJECTORIES = 13, 250
# With the prior's variances as the inverse mass, a quarter of the prior's period forgets a weight. By the
# U-turn it has only changed sign, and the predictions, which are products of weights, have come back.
# This saves gradients. Where the draws are counted instead, whole trajectories carry each one further.
DURATION = math.pi / 2
LANGEVIN_A_WARMUP = 50  # gradients of Langevin for each transition of the warm-up
# Of the budget. A gradient by autograd costs about twenty compiled ones, so all of it could take hours.
AUTOGRAD_SHARE = 1 / 4


def _sampler(sampling: Sampling, hidden: bool) -> Sampler:
    """A linear model's posterior is nowhere as wide as its prior, so its mass is measured."""
    thin = 1 if sampling.ess else math.ceil(sampling.draws / MOST_KEPT)
    return Sampler(
        "nuts",
        sampling.warmup,
        sampling.draws // thin,
        thin,
        target_acceptance=sampling.acceptance if hidden else 0.8,
        prior_mass=hidden,
        langevin_start=LANGEVIN_A_WARMUP * sampling.warmup if hidden else 0,
        duration=DURATION if hidden and sampling.ess else math.inf,
        max_depth=int(np.clip(math.log2(sampling.gradients / LEAST_TRAJECTORIES), 6, MAX_DEPTH)),
    )


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    sampling = budget.sampling
    if not target.compiled:
        sampling = replace(sampling, gradients=AUTOGRAD_SHARE * sampling.gradients)
    model = target.model
    sampler = _sampler(sampling, not model.network.linear)
    if model.network.large:
        # Short chains are judged by all of their draws, and dozens of them would take hours.
        sampling = replace(sampling, pooling=False)
        sampler = thinned_to_fit(sampler, model, sampling.chains)
    return staged(target, sampling, sampler, seed)
