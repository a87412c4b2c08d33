"""From the keys to a model of a table, and to the work that a method may do on it."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import ColumnCode, Encoding, input_count
from bnnexp.data.dataset.roles import Choices
from bnnexp.errors import UserError
from bnnexp.inference.methods.nuts import LEAST_DRAWS
from bnnexp.inference.settings import Effort, Sampling, Training
from bnnexp.models.keys import DataKeys, ModelKeys
from bnnexp.numerics.model import Architecture, Likelihood, Model, WeightPrior, width_for

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
MAX_PARAMETERS = 5000
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)
# An ESS is estimated well only from several times as many draws.
DRAWS_PER_ESS = 4


def choices_of(keys: DataKeys) -> Choices:
    return Choices(keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize)


def _likelihood(keys: ModelKeys, target: ColumnCode) -> tuple[Likelihood, int, float | None]:
    """With the network's outputs, and any fixed noise of the scaled target."""
    if classes := len(target.labels):
        if keys.noise is not None:
            raise UserError(
                "noise is for a regression, and this is a classification. Drop it, or set data.task."
            )
        return ("categorical", classes, None) if classes > 2 else ("bernoulli", 1, None)
    if keys.noise is None:
        return "gaussian", 1, None
    if keys.noise == "varying":
        return "varying", 2, None
    if not NOISE_RANGE[0] < (noise := keys.noise / target.scaling.scale) < NOISE_RANGE[1]:
        raise UserError(f"noise={keys.noise:g} is out of all proportion to the target. Give it in its units.")
    return "gaussian", 1, noise


def model_for(keys: ModelKeys, encoding: Encoding, depth: int) -> Model:
    inputs = sum(map(input_count, encoding.features))
    likelihood, outputs, noise = _likelihood(keys, encoding.target)
    width = keys.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, outputs))
    architecture = Architecture((inputs, *[width] * depth, outputs), keys.activation)
    if architecture.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {depth} the network has {architecture.size:,} parameters, over the limit of "
            f"{MAX_PARAMETERS:,}. Lower width or depth, or leave columns out with data.ignore."
        )
    return Model(
        architecture, likelihood, WeightPrior.by_layer(architecture, keys.prior, keys.prior_scale), noise
    )


def effort_for(keys: ModelKeys, watched: NDArray[np.floating], device: str = "cpu") -> Effort:
    draws = max(LEAST_DRAWS, DRAWS_PER_ESS * keys.ess // keys.chains)
    sampling = Sampling(keys.chains, keys.warmup, draws, watched, keys.ess, keys.gradients)
    return Effort(sampling, Training(keys.steps, keys.restarts, device))
