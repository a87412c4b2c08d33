"""The plan: at each depth, the reference and each method, and the assessment of every one."""

from bnnexp.data.dataset.encoding import ColumnCode
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.assessment import Assessment, assess
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import read_inputs
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.methods.nuts import LEAST_DRAWS
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Effort, Sampling, Training
from bnnexp.numerics.model import Architecture, Likelihood, Model, Problem, WeightPrior, width_for
from bnnexp.runner.pool import with_needs
from bnnexp.runner.unit import Plan, Unit

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
MAX_PARAMETERS = 5000
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)
# An ESS is estimated well only from several times as many draws.
DRAWS_PER_ESS = 4


def _likelihood(config: Config, target: ColumnCode) -> tuple[Likelihood, int, float | None]:
    """With the network's outputs, and any fixed noise of the scaled target."""
    if classes := len(target.labels):
        if config.noise is not None:
            raise UserError(
                "noise is for a regression, and this is a classification. Drop it, or set data.task."
            )
        return ("categorical", classes, None) if classes > 2 else ("bernoulli", 1, None)
    if config.noise is None:
        return "gaussian", 1, None
    if config.noise == "varying":
        return "varying", 2, None
    if not NOISE_RANGE[0] < (noise := config.noise / target.scaling.scale) < NOISE_RANGE[1]:
        raise UserError(
            f"noise={config.noise:g} is out of all proportion to the target. Give it in its units."
        )
    return "gaussian", 1, noise


def model_for(config: Config, inputs: int, target: ColumnCode, depth: int) -> Model:
    likelihood, outputs, noise = _likelihood(config, target)
    width = config.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, outputs))
    architecture = Architecture((inputs, *[width] * depth, outputs), config.activation)
    if architecture.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {depth} the network has {architecture.size:,} parameters, over the limit of "
            f"{MAX_PARAMETERS:,}. Lower width or depth, or leave columns out with data.ignore."
        )
    return Model(architecture, likelihood, WeightPrior.by_layer(architecture, config.prior), noise)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def plan(config: Config) -> Plan:
    inputs = read_inputs(config.data, config.seed)
    data, encoding = inputs.data, inputs.data.encoding
    (x, y), (test_x, _) = data.encoded(data.train), data.encoded(data.test)
    rows = test_x, data.test[:, -1], encoding.inputs(inputs.shifted), encoding.inputs(inputs.grid)
    draws = max(LEAST_DRAWS, DRAWS_PER_ESS * config.ess // config.chains)
    sampling = Sampling(config.chains, config.warmup, draws, test_x, config.ess, config.gradients)
    effort = Effort(sampling, Training(config.steps, config.restarts, config.device))
    units = []
    for depth in config.depth:
        model = model_for(config, x.shape[1], encoding.target, depth)
        for method in map(Method, (REFERENCE, *config.methods)):
            fit = method.unit(Problem(model, x, y), effort, config.seed)
            job, label = (
                Assessment(method, model, *rows, encoding.target.scaling),
                f"assess {method.name} depth={depth}",
            )
            units.append(Unit(assess, job, label, 0.5, fit.memory + 2**27, (fit,), (method.module,)))
    most = sum(unit.seconds for unit in with_needs(units).values())
    notes = [] if config.data.path else ["No data.path was given, so this is a built-in example."]
    estimate = (
        f"Estimated time on one core, which the workers share: {_duration(most)} if nothing converges, and "
        "usually a fraction of that. "
        "To shorten it, give fewer depths (depth=1), lower gradients and steps, or use a sample of the rows."
    )
    return Plan(units, data.checksums, [*notes, *data.notes, estimate], inputs=inputs)
