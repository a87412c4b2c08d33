import numpy as np
import pytest
import torch

from bnnexp.numerics.gaussian import Gaussian
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping import densities
from bnnexp.warping.primary import Primary
from bnnexp.warping.weight_mixture import WeightMixture

LINE = Primary(Perceptron((1, 1)))
X = np.linspace(-1, 1, 5)


@pytest.fixture
def weights():
    """Two clusters, of 30% and 70%, in three of eight dimensions."""
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((1000, 3)) * [1, 2, 0.5] + np.outer(np.arange(1000) < 300, [12, 0, 0])
    return 3 + scores @ np.linalg.qr(rng.standard_normal((8, 3)))[0].T


@pytest.fixture
def principal(weights):
    return densities.PrincipalWeights.of(weights, np.eye(8))


def test_the_diagonal_prior_has_each_weights_mean_and_variance(weights, principal):
    density = densities.diagonal(principal)
    np.testing.assert_allclose([density.means[0], density.sd], [weights.mean(axis=0), weights.std(axis=0)])


@pytest.mark.parametrize("rank", [None, 1, 2, 30])
def test_correlated_priors_have_the_truncated_covariance(weights, principal, rank):
    (factor,) = densities.correlated(principal, 0.01, rank).factors
    left, values, right = np.linalg.svd(np.cov(weights.T, bias=True))
    np.testing.assert_allclose(factor @ factor.T, (left * values)[:, :rank] @ right[:rank], atol=1e-9)
    assert factor.shape == (8, min(3, rank or 3))


def test_the_mixture_finds_the_clusters(weights, principal):
    density = densities.mixture(principal, 0.01, 30, 2, seed=0)
    order = density.shares.argsort()
    np.testing.assert_allclose(density.shares[order], [0.3, 0.7], atol=1e-3)
    np.testing.assert_allclose(density.means[order[0]], weights[:300].mean(axis=0), atol=1e-3)
    factor = density.factors[order[0]]
    np.testing.assert_allclose(factor @ factor.T, np.cov(weights[:300].T, bias=True), atol=1e-3)


def test_the_floor_adds_a_thousandth_of_the_variance():
    floor = densities.harmless_floor(LINE, np.zeros((5000, 2)), X, Gaussian(0 * X, 4 * np.eye(5)), seed=0)
    assert floor**2 * (1 + np.mean(X**2)) == pytest.approx(4e-3, rel=0.05)


def test_the_gradient_of_the_mismatch_is_autograds():
    rng = np.random.default_rng(0)
    values, covariance = (
        torch.tensor(rng.normal(1, 2, (2, 7, 5)), requires_grad=True),
        torch.tensor(np.outer(X, X) + 1),
    )
    first, second = (torch.cov(half.T) - covariance for half in values)
    loss = (first * second).sum() / covariance.square().sum() + values.mean(dim=1).prod(dim=0).mean()
    found = densities.mismatch_gradient(values.detach(), covariance)
    torch.testing.assert_close(found, torch.autograd.grad(loss, values)[0])


def test_direct_finds_the_prior_of_bayesian_linear_regression():
    target = Gaussian(1 + 0.5 * X, 4 * np.outer(X, X) + 1)
    density = densities.direct(WeightMixture.gaussian(np.zeros(2), 0.3), LINE, X, target, 400, 0, "cpu")
    np.testing.assert_allclose([density.means[0], density.sd], [[0.5, 1], [2, 1]], atol=0.1)
