"""The protocols, as the chains that a config asks for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal, get_args

from bnnexp.experiments.hmc_kl.config import Config, Protocol, family_of
from bnnexp.experiments.hmc_kl.inputs import Observations
from bnnexp.experiments.hmc_kl.sampling import ChainJob
from bnnexp.experiments.hmc_kl.symmetry import class_count
from bnnexp.fitting.networks import check_size
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

WEIGHTS = {"paper": 1000, "controlled": 100, "full_size": 1000}  # biases aside
ONE_WIDTH_DEPTH = 6  # one_width keeps the width that full_size has here
PAPER_SAMPLER = Sampler("hmc", warmup=100, draws=1000, step_size=0.01, target_acceptance=0.8, steps=100)
MIXING_SAMPLER = Sampler("hmc", warmup=100, draws=0, target_acceptance=0.8, jitter=0.5, prior_mass=True)
# Of a trajectory, in the prior's standard deviations. In most directions the posterior is the prior, where a
# length t leaves products of weights correlated by cos² t; this one decorrelates them most for its cost.
LENGTH = 1.1

# The symmetric estimate's bias goes as its classes of pairs over the draws. The lengths are fixed beforehand
# because stopping a chain once it passes the gate would favour chains whose KL is high by chance.
DRAWS_PER_CLASS = {"controlled": 6, "full_size": 3}
LEAST_DRAWS = {"controlled": 1000, "full_size": 400}
MOST_DRAWS = 5000


def _network(
    config: Config, inputs: Observations, protocol: Protocol, depth: int, slope: float
) -> Perceptron:
    weights, features = config.weights or WEIGHTS[family_of(protocol)], inputs.x.shape[1]
    sized_at = ONE_WIDTH_DEPTH if protocol == "one_width" else depth
    outputs = inputs.likelihood.outputs
    width = config.width or width_for(weights, sized_at, features, outputs)
    network = Perceptron((features, *[width] * depth, outputs), "leaky", slope)
    check_size(network)
    return network


def _sampler(config: Config, family: str, model: Model) -> Sampler:
    if family == "paper":
        return replace(PAPER_SAMPLER, method=config.sampler, draws=config.draws or PAPER_SAMPLER.draws)
    needed = DRAWS_PER_CLASS[family] * class_count(perceptron_of(model), model.likelihood.size)
    draws = config.draws or min(max(needed, LEAST_DRAWS[family]), MOST_DRAWS)
    sampler = replace(MIXING_SAMPLER, warmup=min(MIXING_SAMPLER.warmup, draws), draws=draws)
    if config.sampler == "nuts":
        return replace(sampler, method="nuts", max_depth=config.max_steps.bit_length())
    return replace(sampler, steps=config.max_steps, duration=LENGTH * math.sqrt(config.temperature))


def settings(config: Config, inputs: Observations) -> Iterator[list[ChainJob]]:
    """The repeats of each setting, in an order that does not depend on the order of the config's lists."""
    for protocol in (name for name in get_args(Protocol) if name in config.protocol):
        family = family_of(protocol)
        priors: list[Literal["fan_in", "unit"]] = sorted(config.prior) if family == "controlled" else ["unit"]
        for prior, depth, slope in product(priors, config.depths_of(protocol), config.slopes_of(protocol)):
            network = _network(config, inputs, protocol, depth, slope)
            model = Model(network, inputs.likelihood, GaussianPrior.by_layer(network, prior))
            target = Target(model, inputs.x, inputs.y, config.temperature)
            sampler = _sampler(config, family, model)
            yield [
                ChainJob(protocol, family, prior, target, inputs.probes, sampler, config.seed, repeat)
                for repeat in range(config.repeats_of(protocol))
            ]
