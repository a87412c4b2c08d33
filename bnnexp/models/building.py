"""From the keys to a model of a table, and to the work that a method may do on it."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import ColumnCode, Encoding, input_count
from bnnexp.data.dataset.roles import Choices
from bnnexp.errors import UserError
from bnnexp.inference.settings import Effort, Sampling, Training
from bnnexp.inference.stages import LEAST_DRAWS
from bnnexp.models.keys import DataKeys, ModelKeys
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import (
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    VaryingNoise,
)
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
MAX_PARAMETERS = 5000
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)
# An ESS is estimated well only from several times as many draws.
DRAWS_PER_ESS = 4


def choices_of(keys: DataKeys) -> Choices:
    return Choices(keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize, keys.na)


def likelihood_for(column: ColumnCode, noise: float | str | None) -> Likelihood:
    """Of the column that is predicted. A fixed noise is in that column's own units."""
    if classes := len(column.labels):
        if noise is not None:
            raise UserError(
                "noise is for a regression, and this is a classification. Drop it, or set data.task."
            )
        return Categorical(classes) if classes > 2 else Bernoulli()
    if noise is None:
        return LearnedNoise()
    if isinstance(noise, str):
        return VaryingNoise()
    if not NOISE_RANGE[0] < (scaled := noise / column.scaling.scale) < NOISE_RANGE[1]:
        raise UserError(f"noise={noise:g} is out of all proportion to the target. Give it in its units.")
    return FixedNoise(scaled)


def check_size(network: Perceptron) -> None:
    if network.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {network.depth} the network has {network.size:,} parameters, over the limit of "
            f"{MAX_PARAMETERS:,}. Make it narrower or shallower, or leave columns out (data.ignore)."
        )


def model_for(keys: ModelKeys, encoding: Encoding, depth: int) -> Model:
    inputs, likelihood = sum(map(input_count, encoding.features)), likelihood_for(encoding.target, keys.noise)
    width = keys.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, likelihood.outputs))
    network = Perceptron((inputs, *[width] * depth, likelihood.outputs), keys.activation)
    check_size(network)
    return Model(network, likelihood, GaussianPrior.by_layer(network, keys.prior, keys.prior_scale))


def effort_for(keys: ModelKeys, watched: NDArray[np.floating], device: str = "cpu") -> Effort:
    draws = max(LEAST_DRAWS, DRAWS_PER_ESS * keys.ess // keys.chains)
    sampling = Sampling(keys.chains, keys.warmup, draws, watched, keys.ess, keys.gradients)
    return Effort(sampling, Training(keys.steps, keys.restarts, device))
