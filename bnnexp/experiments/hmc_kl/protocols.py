"""The two protocols, as the chains that a config asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Literal

from bnnexp.experiments.hmc_kl.gate import MIN_DRAWS_PER_WEIGHT
from bnnexp.numerics.mcmc.settings import Algorithm, Sampler
from bnnexp.numerics.model import Architecture, Model, WeightPrior, width_for
from bnnexp.numerics.seeds import seed_from

if TYPE_CHECKING:
    from bnnexp.experiments.hmc_kl.config import Config

Prior = Literal["fan_in", "unit"]

WEIGHTS = {"paper": 1000, "controlled": 100}  # biases aside
PAPER_SAMPLER = Sampler("hmc", warmup=100, draws=1000, step_size=0.01, target_acceptance=0.8, steps=100)

# (draws, leapfrog steps) from depth 1 on; greater depths take the last. Trajectories lengthen as the step
# shrinks with depth, and the unit prior's smaller KL needs a smaller null. The lengths are fixed beforehand
# because stopping a chain once it passes the gate would favour chains whose KL is high by chance.
CONTROLLED_LENGTHS = {
    "fan_in": ((10_000, 40), (12_000, 60), (10_000, 80), (10_000, 120), (10_000, 170), (10_000, 200)),
    # Past depth 4 these chains mix, but would have to be about four times as long to pass the gate.
    "unit": ((10_000, 60), (30_000, 110), (25_000, 180), (25_000, 300), (7_000, 400), (7_000, 450)),
}


def _architecture(protocol: str, depth: int, slope: float) -> Architecture:
    width = width_for(WEIGHTS[protocol], depth, inputs=2, outputs=1)
    return Architecture((2, *[width] * depth, 1), "leaky", slope)


@dataclass(frozen=True)
class ChainJob:
    protocol: str
    prior: Prior
    depth: int
    slope: float
    repeat: int
    temperature: float
    sampler: Sampler
    seed: int  # of the run
    backend: str = ""  # the version of the package that samples it, if that is not this one

    @property
    def model(self) -> Model:
        architecture = _architecture(self.protocol, self.depth, self.slope)
        prior = WeightPrior.by_layer(architecture, self.prior)
        return Model(architecture, "bernoulli", prior, temperature=self.temperature)

    def seed_for(self, purpose: str) -> int:
        return seed_from(purpose, self.seed, self.protocol, self.prior, self.depth, self.slope, self.repeat)


def _controlled_sampler(config: "Config", prior: Prior, depth: int) -> Sampler:
    lengths = CONTROLLED_LENGTHS[prior]
    draws, steps = lengths[min(depth, len(lengths)) - 1]
    draws = config.draws or max(draws, MIN_DRAWS_PER_WEIGHT * _architecture("controlled", depth, 0.0).size)
    method: Algorithm = "nuts" if config.sampler == "nuts" else "hmc"
    return Sampler(method, min(500, draws), draws, target_acceptance=0.85, steps=steps, jitter=0.5)


def chains(config: "Config") -> Iterator[ChainJob]:
    """In an order that does not depend on the order of the config's lists."""
    if "paper" in config.protocol:
        sampler = replace(PAPER_SAMPLER, method=config.sampler, draws=config.draws or PAPER_SAMPLER.draws)
        repeats = range(config.repeats or config.default_repeats.paper)
        for depth, slope, repeat in product(config.depth, config.slope, repeats):
            # abs, so that a slope of -0.0 is the chain of slope 0.
            yield ChainJob(
                "paper", "unit", depth, abs(slope), repeat, config.temperature, sampler, config.seed
            )
    if "controlled" in config.protocol:
        repeats = range(config.repeats or config.default_repeats.controlled)
        for prior, depth, repeat in product(sorted(config.prior), config.depth, repeats):
            sampler = _controlled_sampler(config, prior, depth)
            yield ChainJob("controlled", prior, depth, 0.0, repeat, config.temperature, sampler, config.seed)
