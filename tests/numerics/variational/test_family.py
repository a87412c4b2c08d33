import numpy as np
import pytest
import torch
from torch.distributions import MultivariateNormal, kl_divergence

from bnnexp.numerics.model import Architecture, Model
from bnnexp.numerics.variational import Family, Problem
from bnnexp.numerics.variational.family import Gaussians

# Blocks of 6, 12, 5 and 1 coordinates: the widest is neither first nor last.
MODEL = Model(Architecture((2, 2, 4, 1)), "gaussian", (0.5, 1.0, 2.0))
PROBLEM = Problem(MODEL, np.zeros((1, 2)), np.zeros(1))
BLOCKS = {"meanfield": [], "layerwise": [6, 12, 5, 1], "full": [24]}


def dense_factor(family, rho, lower=None):
    factor = torch.diag(torch.nn.functional.softplus(rho) + 1e-6 if family.softplus else rho)
    if lower is None:
        return factor
    blocks = zip(lower, BLOCKS[family.covariance], strict=True)
    return factor + torch.block_diag(*(block[:size, :size].tril(-1) for block, size in blocks))


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("softplus", [True, False])
@pytest.mark.parametrize("covariance", BLOCKS)
def test_draws_kl_and_gradients_are_those_of_a_dense_factor(covariance, softplus, samples):
    family, generator = Family(covariance, softplus=softplus), torch.Generator().manual_seed(0)
    gaussians = Gaussians(PROBLEM, family)
    parameters = [torch.randn(p.shape, generator=generator) for p in gaussians.start(torch.zeros(2, 24))]
    parameters[1] += parameters[1].sign()
    parameters[2:] = [lower * gaussians.mask / 4 for lower in parameters[2:]]
    noise, scores = torch.randn(2, 2, samples, 24, generator=generator)
    z, pull_back = gaussians.reparameterize(parameters, noise)
    gradients = pull_back(scores, 0.3, 0.7)

    prior_mean, prior_sd = map(torch.tensor, MODEL.prior())
    for fit in range(2):
        own = [parameter[fit].double().requires_grad_() for parameter in parameters]
        factor = dense_factor(family, *own[1:])
        draws = own[0] + noise[fit].double() @ factor.T
        prior = MultivariateNormal(prior_mean, torch.diag(prior_sd**2))
        kl = kl_divergence(MultivariateNormal(own[0], factor @ factor.T), prior)
        expected = [draws, kl, *torch.autograd.grad(0.7 * kl - 0.3 * (draws * scores[fit]).sum(), own)]
        for got, wanted in zip([z, gaussians.kl(parameters), *gradients], expected, strict=True):
            torch.testing.assert_close(got[fit].double(), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("softplus", [True, False])
def test_every_scale_starts_where_it_is_asked_to(softplus):
    gaussians = Gaussians(PROBLEM, Family("layerwise", 1e-3, softplus))
    assert gaussians.diagonal(gaussians.start(torch.zeros(1, 24))).numpy() == pytest.approx(1e-3, rel=1e-5)
