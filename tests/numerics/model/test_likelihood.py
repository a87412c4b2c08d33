"""Each likelihood against the distribution of torch's that it stands for."""

import numpy as np
import pytest
import torch
from models import random_target
from scipy import stats
from torch import distributions

from bnnexp.numerics.kernel.density import LIKELIHOODS
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.likelihoods.robust.student import StudentNoise
from bnnexp.numerics.likelihoods.varying import VaryingNoise
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, Classification, FixedNoise, LearnedNoise
from bnnexp.numerics.target.autograd import AutogradDensity

CASES = {
    Bernoulli(): lambda f, own: distributions.Bernoulli(logits=f[..., 0]),
    Categorical(3): lambda f, own: distributions.Categorical(logits=f),
    FixedNoise(0.3): lambda f, own: distributions.Normal(f[..., 0], 0.3),
    LearnedNoise(): lambda f, own: distributions.Normal(f[..., 0], own.exp()),
    VaryingNoise(): lambda f, own: distributions.Normal(f[..., 0], (f[..., 1] - 1).exp()),
}
Y = np.arange(7.0) % 2


def drawn(likelihood, *draws):
    rng = np.random.default_rng(0)
    return (
        torch.tensor(rng.normal(size=(*draws, *end))) for end in ((7, likelihood.outputs), (likelihood.size,))
    )


def test_every_likelihood_of_the_kernel_is_here():
    assert set(map(type, CASES)) == set(LIKELIHOODS) - {StudentNoise, Hurdle, MixtureNoise}  # in likelihoods/


@pytest.mark.parametrize("likelihood", CASES, ids=str)
def test_the_log_density(likelihood):
    outputs, own = drawn(likelihood, 4, 5)
    expected = CASES[likelihood](outputs, own).log_prob(torch.tensor(Y))
    torch.testing.assert_close(likelihood.log_density(outputs, own, torch.tensor(Y)), expected)


@pytest.mark.parametrize("likelihood", CASES, ids=str)
def test_the_curvature_is_the_hessian_of_the_kl_from_the_prediction(likelihood):
    (outputs, own), at = drawn(likelihood), CASES[likelihood]
    hessian = torch.autograd.functional.hessian(
        lambda other: distributions.kl_divergence(at(outputs, own), at(other, own)).sum(), outputs
    )
    root = likelihood.fisher_root(outputs, own)
    torch.testing.assert_close(root.mT @ root, torch.einsum("rirj->rij", hessian))


@pytest.mark.parametrize("likelihood", CASES, ids=str)
def test_the_predictive_distribution_is_the_mixture_over_the_draws(likelihood):
    outputs, own = drawn(likelihood, 5)
    each, found = CASES[likelihood](outputs, own), likelihood.predictive(outputs, own, Y, [0.2])
    if isinstance(likelihood, Classification):
        p = each.log_prob(each.enumerate_support()).exp().permute(1, 2, 0).numpy()
        np.testing.assert_allclose([found.mean, found.spread], [p.mean(axis=0), p.std(axis=0)])
        return
    rows = distributions.Normal(each.mean.T, each.stddev.T)
    mixture = distributions.MixtureSameFamily(distributions.Categorical(torch.ones(7, 5).double()), rows)
    np.testing.assert_allclose([found.mean[:, 0], found.sd[:, 0]], [mixture.mean, mixture.stddev])
    np.testing.assert_allclose(found.spread[:, 0], each.mean.numpy().std(axis=0))
    np.testing.assert_allclose(found.cdf, mixture.cdf(torch.tensor(Y)))
    np.testing.assert_allclose(mixture.cdf(torch.tensor(found.quantiles[:, 0])), 0.2, rtol=1e-3)


def test_autograds_density_is_the_tempered_sum_of_the_prior_and_the_likelihood():
    target, position = random_target((2, 1), likelihood=LearnedNoise, factor=2)
    prior = target.model.prior
    *slopes, bias = prior.shift + prior.factor @ position[:2]
    expected = stats.norm.logpdf(target.y, target.x @ slopes + bias, np.exp(position[2])).sum()
    expected += stats.norm.logpdf(position, [0, 0, -1], [1, 1, 1.5]).sum()
    found = AutogradDensity(target.model, target.x, target.y, 2.0)(position, np.empty(3))
    assert found == pytest.approx(expected / 2)
