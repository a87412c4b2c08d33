"""The protocols, as the chains that a config asks for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import get_args

from bnnexp.experiments.hmc_kl.config import PAPER_DRAWS, PAPER_WEIGHTS, RECTIFIERS, Config, Protocol
from bnnexp.experiments.hmc_kl.inputs import Observations
from bnnexp.experiments.hmc_kl.sampling import PRIOR, ChainJob
from bnnexp.experiments.hmc_kl.symmetry import class_count
from bnnexp.fitting.networks import check_size
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.network import LARGE_ABOVE
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

PAPER_SAMPLER = Sampler(
    "hmc", warmup=100, draws=PAPER_DRAWS, step_size=0.01, target_acceptance=0.8, steps=100
)
MIXING_SAMPLER = Sampler("hmc", warmup=100, draws=0, target_acceptance=0.8, jitter=0.5, prior_mass=True)
# Of a trajectory, in the prior's standard deviations. In most directions the posterior is the prior, where a
# length t leaves products of weights correlated by cos² t; this one decorrelates them most for its cost.
LENGTH = 1.1

# The symmetric estimate's bias goes as its classes of pairs over the draws. The lengths are fixed beforehand
# because stopping a chain once it passes the gate would favour chains whose KL is high by chance.
DRAWS_PER_CLASS = 3
LEAST_DRAWS, MOST_DRAWS = 400, 5000


def _model(config: Config, inputs: Observations, depth: int, slope: float) -> Model:
    features, outputs = inputs.x.shape[1], inputs.likelihood.outputs
    width = config.width or width_for(config.weights or PAPER_WEIGHTS, depth, features, outputs)
    # So that activation=relu and slope=0 are the same chains.
    activation = "leaky" if config.activation in RECTIFIERS else config.activation
    network = Perceptron((features, *[width] * depth, outputs), activation, slope)
    check_size(network, limit=LARGE_ABOVE)
    return Model(network, inputs.likelihood, GaussianPrior.by_layer(network, PRIOR, config.prior_scale))


def _sampler(config: Config, protocol: Protocol, model: Model) -> Sampler:
    if protocol == "paper":
        return replace(PAPER_SAMPLER, method=config.sampler, draws=config.draws or PAPER_SAMPLER.draws)
    needed = DRAWS_PER_CLASS * class_count(perceptron_of(model), model.likelihood.size)
    draws = config.draws or min(max(needed, LEAST_DRAWS), MOST_DRAWS)
    sampler = replace(MIXING_SAMPLER, warmup=min(MIXING_SAMPLER.warmup, draws), draws=draws)
    hmc = replace(sampler, steps=config.max_steps, duration=LENGTH * math.sqrt(config.temperature))
    nuts = replace(sampler, method="nuts", max_depth=config.max_steps.bit_length())
    # hamiltorch cannot jitter its step.
    return {"hmc": hmc, "hamiltorch": hmc, "nuts": nuts}[config.sampler]


def settings(config: Config, inputs: Observations) -> Iterator[list[ChainJob]]:
    """The repeats of each setting, in an order that does not depend on the order of the config's lists."""
    for protocol in (name for name in get_args(Protocol) if name in config.protocol):
        for depth, slope in product(config.depths_of(protocol), config.slopes_of(protocol)):
            model = _model(config, inputs, depth, slope)
            target = Target(model, inputs.x, inputs.y, config.temperature)
            sampler = _sampler(config, protocol, model)
            yield [
                ChainJob(protocol, target, inputs.probes, sampler, config.seed, repeat)
                for repeat in range(config.repeats_of(protocol))
            ]
