"""From the keys to a model of a table, and to the work that a method may do on it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import input_count
from bnnexp.data.dataset.loading import Dataset, check_magnitudes
from bnnexp.data.dataset.roles import Choices
from bnnexp.errors import UserError
from bnnexp.fitting.keys import DataKeys, ModelKeys
from bnnexp.fitting.networks import check_size, network_of
from bnnexp.inference.methods import CONTROL
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.inference.stages import LEAST_DRAWS
from bnnexp.numerics.kernel.density import supports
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
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.numerics.scaling import Scaling
from bnnexp.runner.user_code import UserCode
from bnnexp.warping.table_model import in_priors_units, model_under

Keys = TypeVar("Keys", bound=ModelKeys)

WEIGHTS = 100
# A narrower layer is a bottleneck whose posterior has modes that no chain crosses.
MIN_WIDTH = 4
# A fixed noise beyond these multiples of the scaled target overflows single precision.
NOISE_RANGE = (1e-8, 1e9)


def choices_of(keys: DataKeys, network: str | None = None) -> Choices:
    given = keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize, keys.na
    return Choices(*given, keep_constants=bool(network))


def builder_of(network: str | None) -> UserCode | None:
    return UserCode.read("network", network) if network else None


def settled(keys: Keys, method: str, classify: bool) -> Keys:
    """With the method's own choices in place of `auto`.

    A mode would shrink a noise for each row, or a learned scale, to nothing; a chain averages over them. But
    exact chains seldom mix under learned scales.
    """
    prior = "learned" if method in ("langevin", CONTROL) else "fan_in"
    plain = classify or keys.prior_file or method in ("laplace", "ensemble")
    own = {"prior": prior, "noise": None if plain else "robust"}
    return keys.model_copy(
        update={name: value for name, value in own.items() if getattr(keys, name) == "auto"}
    )


def prepared(keys: ModelKeys, data: Dataset, standardize: bool = True) -> Dataset:
    """In the encoding that settled keys ask for. A robust noise needs the target's own 0."""
    if keys.prior_file:
        return in_priors_units(keys.prior_file, data)
    encoding = data.encoding.robust(data.train) if keys.scaling == "robust" and standardize else data.encoding
    if keys.scaling == "none":
        check_magnitudes(data.columns[:-1], data.train[:, :-1], standardize=False)
        features = tuple(replace(code, scaling=Scaling()) for code in encoding.features)
        encoding = replace(encoding, features=features)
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


def model_for(keys: ModelKeys, data: Dataset, depth: int, build: Builder | None = None) -> Model:
    """From settled keys and prepared data. `build` makes the user's network."""
    inputs, likelihood = sum(map(input_count, data.encoding.features)), likelihood_for(data, keys.noise)
    if keys.prior_file:
        return model_under(keys.prior_file, likelihood)
    if build:
        network = network_of(build, inputs, likelihood.outputs)
    else:
        width = keys.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, likelihood.outputs))
        network = Perceptron((inputs, *[width] * depth, likelihood.outputs), keys.activation)
        check_size(network)
    prior = GaussianPrior.by_layer(network, "unit" if keys.prior == "unit" else "fan_in", keys.prior_scale)
    if keys.prior == "learned":
        return Model(network, likelihood, LearnedScales(prior.sd, groups=network.groups))
    return Model(network, likelihood, prior)


def network_notes(keys: ModelKeys, model: Model) -> list[str]:
    """What became of a network that the keys do not describe."""
    if not (keys.network or keys.prior_file):
        return []
    speed = "is compiled" if supports(model) else "runs through autograd, which is slower than the kernel"
    return [
        f"The network is {keys.network_name or 'that of the saved prior'}, with {model.network.size:,} "
        f"weights, so depth, width and activation do not apply. It {speed}."
    ]


def budget_for(keys: ModelKeys, watched: NDArray[np.floating], device: str = "cpu") -> Budget:
    draws = max(LEAST_DRAWS, keys.ess)
    sampling = Sampling(keys.chains, keys.warmup, draws, watched, keys.ess, keys.gradients)
    return Budget(sampling, Training(keys.steps, keys.restarts, device))
