"""From the keys to a model of a table, and to the work that a method may do on it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import input_count
from bnnexp.data.dataset.loading import Dataset
from bnnexp.data.dataset.roles import Choices
from bnnexp.errors import UserError
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.inference.settings import Effort, Sampling, Training
from bnnexp.inference.stages import LEAST_DRAWS
from bnnexp.models.keys import DataKeys, ModelKeys
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.hurdle import robust_noise
from bnnexp.numerics.model.likelihood import (
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    VaryingNoise,
)
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.numerics.scaling import Scaling

Keys = TypeVar("Keys", bound=ModelKeys)

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
MAX_PARAMETERS = 5000
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)


def choices_of(keys: DataKeys) -> Choices:
    return Choices(keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize, keys.na)


def settled(keys: Keys, method: str, classify: bool) -> Keys:
    """With the method's own choices in place of `auto`.

    A mode would shrink a noise for each row, or a learned scale, to nothing; a chain averages over them.
    """
    prior = "learned" if method in ("langevin", REFERENCE, CONTROL) else "fan_in"
    own = {"prior": prior, "noise": None if classify or method in ("laplace", "ensemble") else "robust"}
    return keys.model_copy(
        update={name: value for name, value in own.items() if getattr(keys, name) == "auto"}
    )


def prepared(keys: ModelKeys, data: Dataset, standardize: bool = True) -> Dataset:
    """In the encoding that settled keys ask for. A robust noise needs the target's own 0."""
    encoding = data.encoding.robust(data.train) if keys.scaling == "robust" and standardize else data.encoding
    if keys.noise == "robust" and not encoding.target.labels:
        target = replace(encoding.target, scaling=Scaling(0.0, encoding.target.scaling.scale))
        encoding = replace(encoding, target=target)
    return replace(data, encoding=encoding)


def likelihood_for(data: Dataset, noise: float | str | None) -> Likelihood:
    """Of the column that is predicted. A fixed noise is in that column's own units."""
    column = data.encoding.target
    if classes := len(column.labels):
        if noise is not None:
            raise UserError(
                "noise is for a regression, and this is a classification. Drop it, or set data.task."
            )
        return Categorical(classes) if classes > 2 else Bernoulli()
    if noise is None:
        return LearnedNoise()
    if isinstance(noise, str):
        return robust_noise(column.scaling(data.train[:, -1])) if noise == "robust" else VaryingNoise()
    if not NOISE_RANGE[0] < (scaled := noise / column.scaling.scale) < NOISE_RANGE[1]:
        raise UserError(f"noise={noise:g} is out of all proportion to the target. Give it in its units.")
    return FixedNoise(scaled)


def check_size(network: Perceptron) -> None:
    if network.size > MAX_PARAMETERS:
        raise UserError(
            f"At depth {network.depth} the network has {network.size:,} parameters, over the limit of "
            f"{MAX_PARAMETERS:,}. Make it narrower or shallower, or leave columns out (data.ignore)."
        )


def model_for(keys: ModelKeys, data: Dataset, depth: int) -> Model:
    """From settled keys and prepared data."""
    inputs, likelihood = sum(map(input_count, data.encoding.features)), likelihood_for(data, keys.noise)
    width = keys.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, likelihood.outputs))
    network = Perceptron((inputs, *[width] * depth, likelihood.outputs), keys.activation)
    check_size(network)
    prior = GaussianPrior.by_layer(network, "unit" if keys.prior == "unit" else "fan_in", keys.prior_scale)
    if keys.prior == "learned":
        return Model(network, likelihood, LearnedScales(prior.sd, groups=network.groups))
    return Model(network, likelihood, prior)


def effort_for(keys: ModelKeys, watched: NDArray[np.floating], device: str = "cpu") -> Effort:
    draws = max(LEAST_DRAWS, keys.ess)
    sampling = Sampling(keys.chains, keys.warmup, draws, watched, keys.ess, keys.gradients)
    return Effort(sampling, Training(keys.steps, keys.restarts, device))
