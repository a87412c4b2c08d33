"""Short ways to state a model in a test."""

from functools import cache, partial

import numpy as np
import pytest

from bnnexp.numerics.kernel import density
from bnnexp.numerics.kernel.compiling import compile_for
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.likelihoods.robust.student import StudentNoise
from bnnexp.numerics.likelihoods.varying import VaryingNoise
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, Classification, FixedNoise
from bnnexp.numerics.model.link import Link
from bnnexp.numerics.model.perceptron import ACTIVATIONS, Perceptron
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.numerics.target import Target
from bnnexp.numerics.target.autograd import AutogradDensity


def model_of(network, likelihood, scales):
    """`scales` is each layer's prior standard deviation."""
    prior = GaussianPrior(np.repeat(np.array(scales, dtype=float), network.layer_sizes))
    return Model(network, likelihood, prior)


@cache
def _compiled_evaluate():
    return compile_for(density.evaluate, density.example(), np.zeros(2), np.zeros(2))


def log_density(target, position):
    """The kernel's value and gradient."""
    position, gradient = np.array(position, dtype=float).reshape(target.size), np.empty(target.size)
    return _compiled_evaluate()(target.density(), position, gradient), gradient


def symmetric_copy(architecture, orders, extras=0):
    """The flat vector's indices once the units of each hidden layer are put in these orders."""
    orders = [range(architecture.sizes[0]), *orders, range(architecture.sizes[-1])]
    indices, start = [], 0
    for (outputs, inputs), columns, rows in zip(architecture.shapes, orders, orders[1:], strict=False):
        indices += [start + row * inputs + column for row in rows for column in columns]
        indices += [start + outputs * inputs + row for row in rows]
        start += outputs * (inputs + 1)
    return [*indices, *range(start, start + extras)]


EVERY_ACTIVATION = [(name, 0.0) for name in ACTIVATIONS] + [("leaky", s) for s in (0, 0.5, 1, 1.5, -0.3)]
SETTINGS = {FixedNoise: [0.3], StudentNoise: [0.05, Link(-0.5, 0.8, knee=3.0, shift=5.0)]}
SETTINGS[Hurdle] = [*SETTINGS[StudentNoise], 0.25]
SETTINGS[MixtureNoise] = SETTINGS[StudentNoise]
CENSORED, CAPPED = partial(MixtureNoise, 0.05, Link(), -0.7, 1.1), partial(VaryingNoise, 2.0)
EVERY_LIKELIHOOD = [*density.LIKELIHOODS, CENSORED, CAPPED]


def random_target(sizes, activation=("relu", 0.0), likelihood=Bernoulli, rows=50, factor=None):
    """With a position. `likelihood` is a class, and `factor` is None, "diagonal", "learned" or a rank."""
    rng = np.random.default_rng(0)
    likelihood = likelihood(*(SETTINGS | {Categorical: [max(2, sizes[-1])]}).get(likelihood, []))
    network = Perceptron((*sizes[:-1], likelihood.outputs), *activation)
    prior = GaussianPrior.by_layer(network, "fan_in")
    if factor == "learned":
        prior = LearnedScales(prior.sd, groups=network.groups)
    elif factor:
        shape = network.size if factor == "diagonal" else (network.size, factor)
        prior = GaussianPrior.factored(rng.normal(0, 0.2, network.size), rng.normal(0, 0.05, shape))
    model, x = Model(network, likelihood, prior), rng.normal(size=(rows, sizes[0]))
    classify = isinstance(likelihood, Classification)
    y = rng.integers(likelihood.classes, size=rows) if classify else rng.normal(size=rows)
    if isinstance(likelihood, Hurdle):
        y[::3] = likelihood.common
    if isinstance(likelihood, MixtureNoise):
        y = y.clip(*likelihood.bounds)
    # The outputs' rounding grows by exp(−2 log noise), so a varying noise is kept moderate.
    position = rng.normal(*model.prior_moments()) / (2 if isinstance(likelihood, VaryingNoise) else 1)
    return Target(model, x, y), position


def assert_same_density(target, position):
    """By the kernel and by autograd."""
    (value, gradient), expected = log_density(target, position), np.empty(target.size)
    reference = AutogradDensity(target.model, target.x, target.y, target.temperature)(position, expected)
    assert value == pytest.approx(reference, rel=3e-6, abs=1e-5)
    assert np.linalg.norm(gradient - expected) <= 3e-6 * np.linalg.norm(expected)
