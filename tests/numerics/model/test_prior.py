import numpy as np
import pytest
import torch
from scipy import stats

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.model.weight_mixture import WeightMixture

RNG = np.random.default_rng(0)
MIXTURE = WeightMixture(
    np.array([0.3, 0.7]), RNG.normal(size=(2, 3)) * 3, RNG.normal(size=(2, 3, 2)), np.full(3, 0.2)
)
COVARIANCES = [factor @ factor.T + 0.04 * np.eye(3) for factor in MIXTURE.factors]


def test_a_mixtures_coordinates_are_white_and_their_density_is_the_mixtures():
    prior, weights = MIXTURE.as_prior(), MIXTURE.sample(40_000, np.random.default_rng(1))
    z = np.linalg.solve(prior.factor, (weights - prior.shift).T).T
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(3), atol=0.04)
    parts = zip(MIXTURE.shares, MIXTURE.means, COVARIANCES, strict=True)
    density = sum(share * stats.multivariate_normal(mean, own).pdf(weights[:9]) for share, mean, own in parts)
    expected = np.log(density * abs(np.linalg.det(prior.factor)))
    np.testing.assert_allclose(prior.log_density(torch.tensor(z[:9])), expected)


def test_near_one_of_its_components_a_mixture_is_that_gaussian():
    prior, weights = MIXTURE.as_prior(), MIXTURE.means[1] + 0.1
    local, z = prior.near(np.linalg.solve(prior.factor, weights - prior.shift))
    assert local.weights(torch.tensor(z)).numpy() == pytest.approx(weights)
    assert local.shift == pytest.approx(MIXTURE.means[1], abs=0.01)
    np.testing.assert_allclose(local.factor @ local.factor.T, COVARIANCES[1], rtol=0.02)


def test_variances_by_layer():
    prior = GaussianPrior.by_layer(Perceptron((4, 1, 1)), "fan_in", 2.0)
    assert prior.sd.tolist() == [1.0] * 5 + [2.0] * 2
