"""The plan: at each depth, the reference's chains and the two variational fits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.approximation import PREDICTIVE_DRAWS, Approximation, fit_approximation
from bnnexp.experiments.meanfield_cost.dataset import Dataset, load_dataset
from bnnexp.experiments.meanfield_cost.reference import ChainJob, Reference, pool_chains, sample_chain
from bnnexp.numerics.model import Architecture, Likelihood, Model, prior_scales, width_for
from bnnexp.runner.unit import Plan, Unit

if TYPE_CHECKING:
    from bnnexp.experiments.meanfield_cost.config import Config

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
MAX_PARAMETERS = 5000
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)

# Rough costs on one core: a call's overhead, and then each parameter on each row.
GRADIENT_SECONDS = (1e-6, 1.3e-10)
STEP_SECONDS = (3e-4, 7e-10)
# Chains and fits usually converge well within their budgets.
USUAL_SHARE = {"linear": 0.05, "deep": 0.4}


def model_for(config: "Config", data: Dataset, depth: int) -> Model:
    inputs, outputs = data.x.shape[1], data.classes if data.classes > 2 else 1
    width = config.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, outputs))
    architecture = Architecture((inputs, *[width] * depth, outputs), config.activation)
    if architecture.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {depth} the network has {architecture.size:,} parameters, over the limit of "
            f"{MAX_PARAMETERS:,}. Lower width or depth, or leave columns out with data.ignore."
        )
    likelihood: Likelihood = (
        "categorical" if data.classes > 2 else "bernoulli" if data.classes else "gaussian"
    )
    noise = None if config.noise is None else config.noise / data.scaling.scale
    if noise is not None and data.classes:
        raise UserError("noise is for a regression, and this is a classification. Drop it, or set data.task.")
    if noise is not None and not NOISE_RANGE[0] < noise < NOISE_RANGE[1]:
        raise UserError(
            f"noise={config.noise:g} is out of all proportion to the target. Give it in its units."
        )
    return Model(architecture, likelihood, prior_scales(architecture, config.prior), noise)


def _units(config: "Config", data: Dataset, depth: int, share: float) -> Iterator[Unit]:
    """Their `seconds` suppose that each spends this share of its budget."""
    model = model_for(config, data, depth)
    reference = Reference(
        data, model, config.seed, config.chains, config.warmup, config.ess, config.gradients
    )
    shared = 4 * data.x.nbytes + 2**27
    seconds = (
        share * config.gradients * (GRADIENT_SECONDS[0] + GRADIENT_SECONDS[1] * model.size * len(data.y))
    )
    draws = 16 * reference.sampler.draws * model.size
    chains = tuple(
        Unit(sample_chain, ChainJob(reference, n), f"chain {n} depth={depth}", seconds, shared + draws)
        for n in range(config.chains)
    )
    yield from chains
    yield Unit(
        pool_chains, reference, f"reference depth={depth}", 1.0, shared + config.chains * draws, chains
    )
    needs: tuple[Unit, ...] = ()
    for method in ("meanfield", "full"):
        job = Approximation(data, model, method, config.seed, config.restarts, config.steps, config.device)
        factor = model.size**2 * (method == "full")
        step = STEP_SECONDS[0] + STEP_SECONDS[1] * (model.size * job.batch * job.samples + 10 * factor)
        activations = (2 * config.restarts + job.samples) * job.batch * sum(model.architecture.sizes)
        memory = shared + 16 * activations + 20 * config.restarts * (factor + PREDICTIVE_DRAWS * model.size)
        unit = Unit(
            fit_approximation, job, f"{method} depth={depth}", share * config.steps * step, memory, needs
        )
        needs = (unit,)
        yield unit


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def plan(config: "Config") -> Plan:
    data = load_dataset(config.data, config.seed)
    assert data.description is not None
    units = [
        unit
        for depth in config.depth
        for unit in _units(config, data, depth, USUAL_SHARE["deep" if depth else "linear"])
    ]
    most = sum(unit.seconds for depth in config.depth for unit in _units(config, data, depth, 1.0))
    estimate = (
        f"Estimated time on one core, which the workers share: {_duration(sum(u.seconds for u in units))}, "
        f"or {_duration(most)} if nothing converges. To shorten it, give fewer depths (depth=1), "
        "lower gradients and steps, or use a sample of the rows."
    )
    return Plan(units, data.description.checksums, [*data.description.notes, estimate])
