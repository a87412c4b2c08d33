"""The plan: a unit for each chain, one to pool each setting whose chains can mix, and one for Figure 2."""

from dataclasses import replace

from bnnexp.errors import UserError
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.inputs import Observations, read_inputs
from bnnexp.experiments.hmc_kl.measurements import measure_chain, pool_chains
from bnnexp.experiments.hmc_kl.protocols import settings
from bnnexp.experiments.hmc_kl.sampling import ChainJob
from bnnexp.experiments.hmc_kl.two_weights import two_weight_posterior
from bnnexp.inference.chains import cost
from bnnexp.numerics.mcmc.hamiltorch_chain import require_hamiltorch
from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.runner.unit import Plan, Unit

# Of a trajectory, roughly, for a sampler that chooses their number itself.
OWN_STEPS = {"nuts": 500}


def _setting(chain: ChainJob) -> str:
    return f"depth={chain.depth} slope={chain.slope:g}"


def _usual_steps(chain: ChainJob) -> float:
    """Of a trajectory of HMC, roughly: under the unit prior each layer nearly halves the step."""
    most = chain.sampler.steps
    return most if chain.protocol == "paper" else min(40 * 1.9**chain.depth, most)


def _chain_unit(chain: ChainJob) -> Unit:
    sampler, size = chain.sampler, chain.target.size
    gradients = (sampler.warmup + sampler.draws) * OWN_STEPS.get(sampler.method, _usual_steps(chain))
    sampling, memory = cost(chain.target, gradients, sampler.draws)
    if sampler.method == "hamiltorch":
        sampling = 2e-3 * gradients
    return Unit(
        measure_chain,
        chain,
        f"{chain.protocol} chain {_setting(chain)} repeat={chain.repeat}",
        seconds=sampling + 0.3 + 1e-9 * sampler.draws * size**2,
        memory=memory + 8 * size * (4 * sampler.draws + 16 * size),
    )


def _pooling_unit(chains: list[Unit]) -> Unit:
    first = chains[0].params
    size, label = first.target.size, f"{first.protocol} pooled {_setting(first)}"
    return Unit(pool_chains, first, label, 2e-10 * len(chains) * size**3, 80 * size**2, tuple(chains))


def _hamiltorch_version(config: Config, inputs: Observations) -> str:
    if "paper" not in config.protocol:
        raise UserError("hamiltorch has no jittered step, which full_size needs. Use sampler=hmc or nuts.")
    if isinstance(inputs.likelihood, LearnedNoise):
        raise UserError("hamiltorch cannot learn a regression's noise. Use sampler=hmc or nuts.")
    return require_hamiltorch()


def plan(config: Config) -> Plan:
    inputs = read_inputs(config.data, config.seed)
    notes, libraries = list(inputs.notes), {}
    if config.sampler == "hamiltorch":
        libraries["hamiltorch"] = _hamiltorch_version(config, inputs)
        if len(config.protocol) > 1:
            notes.append("hamiltorch has no jittered step, so full_size uses the built-in HMC.")
    if config.activation != "leaky" and any(config.slope or ()):
        notes.append(f"slope applies only to activation=leaky, and not to {config.activation}.")
    units = []
    for repeats in settings(config, inputs):
        chains = [_chain_unit(replace(job, backend=libraries.get(job.sampler.method, ""))) for job in repeats]
        units += chains if repeats[0].protocol == "paper" else [*chains, _pooling_unit(chains)]
    units.append(Unit(two_weight_posterior, config.seed, "Figure 2", 0.1))
    return Plan(units, inputs.checksums, notes, libraries=libraries)
