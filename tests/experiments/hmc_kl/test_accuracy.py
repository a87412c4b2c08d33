import numpy as np
import pytest
from models import model_of
from scipy.stats import norm

from bnnexp.experiments.hmc_kl.accuracy import accuracies
from bnnexp.numerics.gaussian import Gaussian
from bnnexp.numerics.model.likelihood import Bernoulli, FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.target import Target

# One row, at which the logit is the weight plus the bias.
X, Y = np.ones((1, 1)), np.ones(1)
FIT = Gaussian(np.array([0.5, 0.5]), np.array([[1, 0.9], [0.9, 1]]))


def found(likelihood, fit=FIT):
    target = Target(model_of(Perceptron((1, 1)), likelihood, (1.0,)), X, Y)
    return list(
        accuracies(target, np.array([[1.0, 0]] * 3 + [[-1.0, 0]]), fit, np.random.default_rng(0)).values()
    )


def test_each_accuracy_is_the_chance_that_its_own_draw_has_a_positive_logit():
    expected = [0.75, norm.cdf(1 / np.sqrt(3.8)), norm.cdf(1 / np.sqrt(2 * 0.19)), 0.5]
    assert found(Bernoulli()) == pytest.approx(expected, abs=0.06)


def test_a_regression_and_a_singular_fit_have_none():
    assert np.isnan(found(FixedNoise(1.0))).all()
    assert np.isnan(found(Bernoulli(), Gaussian(np.zeros(2), np.ones((2, 2))))).tolist() == [
        False,
        True,
        True,
        False,
    ]
