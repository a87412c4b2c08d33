import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import Examples
from bnnexp.warping.weight_mixture import WeightMixture

PRIMARY = Primary(Perceptron((1, 2, 1), "tanh"), 5.0, 2.0, 1000.0, 30.0)
SIZE = PRIMARY.architecture.size


def made_up(components, rank, sd=0.5, seed=0):
    rng = np.random.default_rng(seed)
    shares, means = rng.dirichlet(np.full(components, 5.0)), 0.5 * rng.standard_normal((components, SIZE))
    factors = 0.5 * rng.standard_normal((components, SIZE, rank))
    density = WeightMixture(shares, means, factors, sd * rng.uniform(1, 2, SIZE))
    return FunctionPrior("made up", Examples(9), (0.1, 10.1), PRIMARY, density)


def covariances(density):
    return [factor @ factor.T + np.diag(density.sd**2) for factor in density.factors]


def covariance_of(prior):
    density = prior.density
    between = (density.means - prior.mean).T * density.shares @ (density.means - prior.mean)
    return np.tensordot(density.shares, covariances(density), 1) + between


@given(st.integers(1, 3), st.integers(0, SIZE), st.sampled_from([1e-3, 1.0]), st.integers(0, 99))
def test_log_prob_is_that_of_dense_gaussians(components, rank, sd, seed):
    prior = made_up(components, rank, sd, seed)
    weights, density = prior.sample(4, seed), prior.density
    each = [
        stats.multivariate_normal(*p).logpdf(weights)
        for p in zip(density.means, covariances(density), strict=True)
    ]
    expected = special.logsumexp(each, b=density.shares[:, None], axis=0)
    np.testing.assert_allclose(prior.log_prob(weights), expected, atol=1e-6)
    assert prior.log_prob(weights[0]) == pytest.approx(expected[0], abs=1e-6)


@pytest.mark.parametrize(("components", "rank"), [(1, 0), (1, 2), (3, 2)])
def test_log_prob_has_gradients_and_samples_have_its_moments(components, rank):
    prior = made_up(components, rank)
    assert torch.autograd.gradcheck(prior.log_prob, torch.tensor(prior.sample(1)[0], requires_grad=True))
    weights = prior.sample(100_000, 1)
    np.testing.assert_allclose(weights.mean(axis=0), prior.mean, atol=0.02)
    np.testing.assert_allclose(np.cov(weights.T), covariance_of(prior), atol=0.04)


def test_a_nan_gives_a_nan_and_a_wrong_size_an_error():
    assert made_up(2, 2).log_prob(torch.full((SIZE,), torch.nan)).isnan()
    with pytest.raises(ValueError, match="has 7 weights"):
        made_up(1, 0).log_prob(torch.zeros(1))


@pytest.mark.parametrize(("rank", "sd"), [(0, 0.5), (3, 1e-6)])
def test_the_factor_is_a_square_root_of_the_covariance(rank, sd):
    prior = made_up(1, rank, sd)
    np.testing.assert_allclose(prior.factor @ prior.factor.T, covariance_of(prior), atol=1e-10)
    with pytest.raises(ValueError, match="mixture"):
        _ = made_up(2, rank).factor


@pytest.mark.filterwarnings("error")
def test_functions_the_module_and_plain_layers_agree():
    prior, x, state = made_up(2, 2), torch.linspace(0.1, 10.1, 5), torch.get_rng_state()
    weights, network = torch.tensor(prior.sample(3, seed=4)), prior.network()
    assert torch.equal(torch.get_rng_state(), state)
    torch.nn.utils.vector_to_parameters(weights[2], network.parameters())
    first, last = network.layers
    expected = (1000 + 30 * last(first((x.double()[:, None] - 5) / 2).tanh())).detach()
    torch.testing.assert_close(network(x[:, None]), expected)
    torch.testing.assert_close(network(x, weights)[2], expected[:, 0])
    np.testing.assert_allclose(prior.functions(x, 3, seed=4)[2], expected[:, 0])
    network(x).sum().backward()
    assert last.bias.grad.item() == pytest.approx(5 * 30)


def test_inputs_outside_the_interval_warn_and_two_inputs_are_refused():
    prior = made_up(1, 0)
    for call in (lambda x: prior.functions(x, 1), prior.network()):
        with pytest.warns(UserWarning, match=r"\[0.1, 10.1\]"):
            call([5.0, 10.2])
        with pytest.raises(ValueError, match="one input"):
            call(np.ones((3, 2)))
