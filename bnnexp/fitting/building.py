"""From the keys to a table's encoding, and to a model of it."""

from dataclasses import replace

from bnnexp.data.dataset.bounds import Bounds, plain_bounds
from bnnexp.data.dataset.loading import Dataset, check_magnitudes, without_a_lone_target
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.table.cells import quoted
from bnnexp.errors import UserError
from bnnexp.fitting.keys import DataKeys, FitSettings
from bnnexp.fitting.module_encoding import encoded_for
from bnnexp.fitting.networks import check_size, network_of
from bnnexp.inference.registry import Method
from bnnexp.numerics.likelihoods import likelihoods_of
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise, LearnedNoise, Likelihood
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.numerics.scaling import Scaling
from bnnexp.runner.user_code import UserCode
from bnnexp.warping.table_model import in_priors_units, model_under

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


def resolved(settings: FitSettings, data: Dataset) -> FitSettings:
    """With the method's own choices in place of `auto`."""
    method, plain = Method(settings.method), data.encoding.target.labels or settings.prior_file
    own = {"prior": method.prior, "noise": None if plain else method.noise}
    return settings.model_copy(
        update={name: value for name, value in own.items() if getattr(settings, name) == "auto"}
    )


def encoded(settings: FitSettings, data: Dataset, build: Builder | None) -> Dataset:
    """In the encoding that resolved settings, and the user's network, ask for."""
    if settings.prior_file:
        return in_priors_units(settings.prior_file, data)
    if settings.noise == MixtureNoise.name and not data.encoding.target.labels:
        data = without_a_lone_target(data)
    encoding = data.encoding
    if settings.scaling == "robust" and data.standardized:
        encoding = encoding.robust(data.train)
    if settings.scaling == "none":
        check_magnitudes(data.columns[:-1], data.train[:, :-1], standardize=False)
        features = tuple(replace(code, scaling=Scaling()) for code in encoding.features)
        encoding = replace(encoding, features=features)
    if isinstance(settings.noise, str) and not encoding.target.labels:
        scaling = likelihoods_of(settings.noise)[0].scaling(encoding.target.scaling)
        encoding = replace(encoding, target=replace(encoding.target, scaling=scaling))
    data = replace(data, encoding=encoding)
    if build:
        return encoded_for(build, data, likelihood_for(data, settings.noise).outputs, settings.rescale)
    return data


def bounds_for(settings: FitSettings, data: Dataset) -> Bounds:
    """Of the target, in its own units. Only a mixture has any."""
    y, name = data.train[:, -1], quoted(data.encoding.target.name)
    if settings.bounds == "auto" and settings.noise == MixtureNoise.name:
        return plain_bounds(y, data.grows_exponentially)
    if not isinstance(settings.bounds, tuple):
        return None, None
    if settings.noise != MixtureNoise.name:
        raise UserError("bounds is for a regression with noise=mixture. Set that, or drop bounds.")
    low, high = settings.bounds
    if (low is not None and y.min() < low) or (high is not None and y.max() > high):
        raise UserError(f"{name} runs from {y.min():g} to {y.max():g}, which is beyond bounds. Widen them.")
    return low, high


def note_on_bounds(settings: FitSettings, data: Dataset) -> list[str]:
    low, high = bounds_for(settings, data)
    if settings.bounds != "auto" or low is None:
        return []
    within = f"never to be below {low:g}" if high is None else f"to lie within {low:g} to {high:g}"
    return [f"{quoted(data.encoding.target.name)} is taken {within}. To change or lift that, set bounds."]


def likelihood_for(data: Dataset, noise: float | str | None, bounds: Bounds = (None, None)) -> Likelihood:
    """Of the column that is predicted. A fixed noise and the bounds are in that column's own units."""
    column = data.encoding.target
    if classes := len(column.labels):
        if noise is not None:
            raise UserError(
                "noise is for a regression, and this is a classification. Drop it, or set data.task."
            )
        return Categorical(classes) if classes > 2 else Bernoulli()
    if noise is None:
        return LearnedNoise()
    if noise == MixtureNoise.name:
        low, high = (None if bound is None else bound / column.scaling.scale for bound in bounds)
        return MixtureNoise.fit(column.scaling(data.train[:, -1]), low, high, data.grows_exponentially)
    if isinstance(noise, str):
        likelihood = likelihoods_of(noise)[0].fit(y := column.scaling(data.train[:, -1]))
        if not likelihood.admits(y):
            raise UserError(
                f"{quoted(column.name)} holds values that noise={noise} cannot give. Choose another."
            )
        return likelihood
    if not NOISE_RANGE[0] < (scaled := noise / column.scaling.scale) < NOISE_RANGE[1]:
        raise UserError(f"noise={noise:g} is out of all proportion to the target. Give it in its units.")
    return FixedNoise(scaled)


def model_for(settings: FitSettings, data: Dataset, build: Builder | None) -> Model:
    """From resolved settings and encoded data. `build` makes the user's network."""
    inputs, likelihood = data.encoding.width, likelihood_for(data, settings.noise, bounds_for(settings, data))
    if settings.prior_file:
        return model_under(settings.prior_file, likelihood)
    if build:
        network = network_of(build, likelihood, *data.encoded(data.train), data.encoding.shape)
    else:
        depth, outputs = settings.depth, likelihood.outputs
        width = settings.width or max(MIN_WIDTH, width_for(WEIGHTS, max(depth, 1), inputs, outputs))
        network = Perceptron((inputs, *[width] * depth, outputs), settings.activation)
        check_size(network)
    scale = settings.prior_scale
    prior = GaussianPrior.by_layer(network, "unit" if settings.prior == "unit" else "fan_in", scale)
    if settings.prior == "learned":
        return Model(network, likelihood, LearnedScales(prior.sd, groups=network.groups))
    return Model(network, likelihood, prior)
