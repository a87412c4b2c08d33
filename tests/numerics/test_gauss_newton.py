import numpy as np
import pytest
import torch
from models import model_of

from bnnexp.inference.methods.laplace import Linearised
from bnnexp.numerics.gauss_newton import jacobian, quadratic
from bnnexp.numerics.likelihoods.varying import VaryingNoise
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, Bernoulli, Categorical, FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.target import Target

RNG = np.random.default_rng(0)
X = RNG.normal(size=(7, 2))
DISTRIBUTIONS = {
    Bernoulli(): lambda f: torch.distributions.Bernoulli(logits=f[:, 0]),
    Categorical(3): lambda f: torch.distributions.Categorical(logits=f),
    FixedNoise(0.3): lambda f: torch.distributions.Normal(f[:, 0], 0.3),
    VaryingNoise(): lambda f: torch.distributions.Normal(f[:, 0], (f[:, 1] + LOG_NOISE_MEAN).exp()),
}


@pytest.mark.parametrize("likelihood", DISTRIBUTIONS, ids=str)
def test_the_curvature_is_the_hessian_of_the_kl_from_the_prediction_and_the_gradient_is_autograds(likelihood):
    architecture, distribution = Perceptron((2, 3, 2, likelihood.outputs), "tanh"), DISTRIBUTIONS[likelihood]
    model = model_of(architecture, likelihood, (0.5, 1, 2))
    weights, y = np.random.default_rng(1).normal(0, 0.5, architecture.size), np.arange(7.0) % 2

    def at(z):
        return distribution(architecture.forward(z * torch.tensor(model.prior.sd), torch.tensor(X)))

    start, functional = torch.tensor(weights / model.prior.sd), torch.autograd.functional
    found = quadratic(Target(model, X, y), weights)
    fisher = functional.hessian(lambda z: torch.distributions.kl_divergence(at(start), at(z)).sum(), start)
    np.testing.assert_allclose(found.curvature, fisher, atol=1e-9)
    np.testing.assert_allclose(
        found.gradient, functional.jacobian(lambda z: at(z).log_prob(torch.tensor(y)).sum(), start), atol=1e-9
    )


def test_laplaces_outputs_are_linear_in_the_draws_and_tangent_to_the_network():
    architecture = Perceptron((2, 4, 3), "tanh")
    mode, direction = np.random.default_rng(2).normal(size=(2, architecture.size))
    draws = mode + np.array([[0], [1e-6], [5]]) * direction
    model = model_of(architecture, Categorical(3), (1, 1))
    found = Linearised(model, {"draws": draws, "mode": mode}).outputs(X)
    network = architecture.forward(torch.tensor(draws), torch.tensor(X)).numpy()
    np.testing.assert_allclose(found[0], jacobian(architecture, mode, X)[0])
    np.testing.assert_allclose(found[2], network[0] + 5e6 * (network[1] - network[0]), atol=1e-3)
