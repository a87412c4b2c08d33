"""The protocols, as the chains that a config asks for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal, get_args

from bnnexp.errors import UserError
from bnnexp.experiments.hmc_kl.config import Config, Protocol, family_of
from bnnexp.experiments.hmc_kl.inputs import Inputs
from bnnexp.experiments.hmc_kl.sampling import ChainJob
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.model import Architecture, Model, Problem, WeightPrior, width_for
from bnnexp.numerics.symmetry import class_count

WEIGHTS = {"paper": 1000, "controlled": 100, "full_size": 1000}  # biases aside
ONE_WIDTH_DEPTH = 6  # one_width keeps the width that full_size has here
MAX_PARAMETERS = 4100
PAPER_SAMPLER = Sampler("hmc", warmup=100, draws=1000, step_size=0.01, target_acceptance=0.8, steps=100)
MIXING_SAMPLER = Sampler("hmc", warmup=100, draws=0, target_acceptance=0.85, jitter=0.5, prior_mass=True)

# The symmetric estimate's bias goes as its classes of pairs over the draws. The lengths are fixed beforehand
# because stopping a chain once it passes the gate would favour chains whose KL is high by chance.
DRAWS_PER_CLASS = {"controlled": 6, "full_size": 3}
LEAST_DRAWS = {"controlled": 1000, "full_size": 400}
MOST_DRAWS = 5000


def _architecture(
    config: Config, inputs: Inputs, protocol: Protocol, depth: int, slope: float
) -> Architecture:
    weights, features = config.weights or WEIGHTS[family_of(protocol)], inputs.x.shape[1]
    sized_at = ONE_WIDTH_DEPTH if protocol == "one_width" else depth
    width = config.width or width_for(weights, sized_at, features, inputs.outputs)
    architecture = Architecture((features, *[width] * depth, inputs.outputs), "leaky", slope)
    if architecture.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {depth} and width {width} the network has {architecture.size:,} parameters, over the "
            f"limit of {MAX_PARAMETERS:,}. Lower width, weights or depth."
        )
    return architecture


def _sampler(config: Config, family: str, model: Model) -> Sampler:
    if family == "paper":
        return replace(PAPER_SAMPLER, method=config.sampler, draws=config.draws or PAPER_SAMPLER.draws)
    needed = DRAWS_PER_CLASS[family] * class_count(model.architecture, model.learns_noise)
    draws = config.draws or min(max(needed, LEAST_DRAWS[family]), MOST_DRAWS)
    sampler = replace(MIXING_SAMPLER, warmup=min(MIXING_SAMPLER.warmup, draws), draws=draws)
    if config.sampler == "nuts":
        return replace(sampler, method="nuts", max_depth=config.max_steps.bit_length())
    return replace(sampler, steps=config.max_steps)


def settings(config: Config, inputs: Inputs) -> Iterator[list[ChainJob]]:
    """The repeats of each setting, in an order that does not depend on the order of the config's lists."""
    for protocol in (name for name in get_args(Protocol) if name in config.protocol):
        family = family_of(protocol)
        priors: list[Literal["fan_in", "unit"]] = sorted(config.prior) if family == "controlled" else ["unit"]
        for prior, depth, slope in product(priors, config.depths_of(protocol), config.slopes_of(protocol)):
            architecture = _architecture(config, inputs, protocol, depth, slope)
            weight_prior = WeightPrior.by_layer(architecture, prior)
            model = Model(architecture, inputs.likelihood, weight_prior, temperature=config.temperature)
            problem, sampler = Problem(model, inputs.x, inputs.y), _sampler(config, family, model)
            yield [
                ChainJob(protocol, family, prior, problem, inputs.probes, sampler, config.seed, repeat)
                for repeat in range(config.repeats_of(protocol))
            ]
