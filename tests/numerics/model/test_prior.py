import numpy as np
import torch
from scipy import stats

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior, Prior


def test_near_any_point_a_gaussian_density_is_that_gaussian():
    mean, covariance = np.array([1.0, -2.0]), np.array([[2.0, 0.6], [0.6, 0.5]])

    class Correlated(Prior):
        def log_density(self, z):
            return torch.distributions.MultivariateNormal(*map(torch.tensor, (mean, covariance))).log_prob(z)

    point = stats.norm.rvs(size=2, random_state=0)
    local, z = Correlated(np.array([1.0, 3.0])).near(point)
    np.testing.assert_allclose(local.weights(torch.tensor(z)), point)
    np.testing.assert_allclose(local.shift, mean)
    np.testing.assert_allclose(local.factor @ local.factor.T, covariance)


def test_variances_by_layer():
    prior = GaussianPrior.by_layer(Perceptron((4, 1, 1)), "fan_in", 2.0)
    assert prior.sd.tolist() == [1.0] * 5 + [2.0] * 2
