import numpy as np
import pytest
import torch
from models import model_of
from torch.distributions import MultivariateNormal, kl_divergence

from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.variational.cholesky import CholeskyGaussians
from bnnexp.numerics.variational.low_rank import LowRankGaussians
from bnnexp.numerics.variational.natural import FullGaussians
from bnnexp.numerics.variational.schedule import Family, Schedule

# Blocks of 6, 12, 5 and 1 coordinates: the widest is neither first nor last.
MODEL = model_of(Perceptron((2, 2, 4, 1)), LearnedNoise(), (0.5, 1.0, 2.0))
BLOCKS = [6, 12, 5, 1]
PRIOR = MultivariateNormal(
    torch.tensor(MODEL.prior_moments()[0]), torch.tensor(MODEL.prior_moments()[1]).diag() ** 2
)


def dense_factor(family, rho, lower=None):
    factor = torch.diag(torch.nn.functional.softplus(rho) + 1e-6 if family.softplus else rho)
    if lower is None:
        return factor
    blocks = zip(lower, BLOCKS, strict=True)
    return factor + torch.block_diag(*(block[:size, :size].tril(-1) for block, size in blocks))


def started(family, sd, fits=2):
    return CholeskyGaussians(MODEL, family, Schedule(1), torch.zeros(fits, 24), torch.full((fits, 24), sd))


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("softplus", [True, False])
@pytest.mark.parametrize("covariance", ["meanfield", "layerwise"])
def test_draws_kl_and_gradients_are_those_of_a_dense_factor(covariance, softplus, samples):
    family, generator = Family(covariance, softplus), torch.Generator().manual_seed(0)
    gaussians = started(family, 0.1)
    parameters = [parameter.normal_(generator=generator) for parameter in gaussians.parameters]
    parameters[1] += parameters[1].sign()
    for lower in parameters[2:]:
        lower *= gaussians.mask / 4
    noise, scores = torch.randn(2, 2, samples, 24, generator=generator)
    z, pull_back = gaussians.reparameterize(noise)
    gradients = pull_back(scores.clone(), 0.3, 0.7)

    for fit in range(2):
        own = [parameter[fit].double().requires_grad_() for parameter in parameters]
        factor = dense_factor(family, *own[1:])
        draws = own[0] + noise[fit].double() @ factor.T
        kl = kl_divergence(MultivariateNormal(own[0], factor @ factor.T), PRIOR)
        expected = [draws, kl, *torch.autograd.grad(0.7 * kl - 0.3 * (draws * scores[fit]).sum(), own)]
        for got, wanted in zip([z, gaussians.kl(), *gradients], expected, strict=True):
            torch.testing.assert_close(got[fit].double(), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("sd", [1e-3, 200.0])
@pytest.mark.parametrize("softplus", [True, False])
def test_every_scale_starts_where_it_is_asked_to(softplus, sd):
    assert started(Family("layerwise", softplus), sd).scales().numpy() == pytest.approx(sd, rel=1e-5)


def test_a_square_factor_has_the_kl_and_the_draws_of_its_covariance():
    generator = torch.Generator().manual_seed(0)
    mean, factor = torch.randn(1, 24, generator=generator), torch.randn(1, 24, 24, generator=generator) / 5
    gaussians, covariance = FullGaussians(MODEL, mean, factor), factor[0].double() @ factor[0].double().T
    expected = kl_divergence(MultivariateNormal(mean[0].double(), covariance), PRIOR)
    assert gaussians.kl().item() == pytest.approx(expected.item(), rel=1e-4)
    offsets = gaussians.draw(torch.eye(24)[None])[0] - mean
    np.testing.assert_allclose(offsets.T @ offsets, covariance, atol=1e-5)


def test_a_low_rank_familys_draws_kl_and_gradients_are_those_of_its_dense_covariance():
    generator = torch.Generator().manual_seed(0)
    scales = torch.rand(1, 24, 4, generator=generator) + 0.2
    gaussians = LowRankGaussians(MODEL, Schedule(1), torch.randn(1, 24, generator=generator), scales)
    noise, scores = torch.randn(1, 5, 27, generator=generator), torch.randn(1, 5, 24, generator=generator)
    z = gaussians.draw(noise)
    own = mean, log_d, u = [parameter[0].double().requires_grad_() for parameter in gaussians.parameters]
    factor = log_d.exp()[:, None] * torch.cat([torch.eye(24), u], 1)
    draws, kl = (
        mean + noise[0].double() @ factor.T,
        kl_divergence(MultivariateNormal(mean, factor @ factor.T), PRIOR),
    )
    expected = [scales[0].double(), draws, kl, *torch.autograd.grad(kl - (draws * scores[0]).sum(), own)]
    found = [gaussians.scales(), z, gaussians.kl(), *gaussians.gradients(noise, z, scores)]
    for got, wanted in zip(found, expected, strict=True):
        torch.testing.assert_close(got[0].double(), wanted, rtol=1e-4, atol=1e-4)
