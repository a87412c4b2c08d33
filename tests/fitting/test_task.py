"""What the user's own method is given, against scipy."""

from collections import OrderedDict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import log_softmax

from bnnexp.fitting.networks import network_of
from bnnexp.fitting.task import Task, parameters_given
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Categorical, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.warping.weight_mixture import WeightMixture


def target_of(likelihood, y, prior=None, activation="rbf"):
    network = Perceptron((1, 2, likelihood.outputs), activation)
    model = Model(network, likelihood, prior or GaussianPrior.by_layer(network, "fan_in", 2.0))
    return Target(model, np.linspace(-1, 1, len(y))[:, None], y)


def log_joint(y, log_noise):
    squares = np.square(y).sum() * np.exp(-2 * log_noise)
    return stats.norm(-1, 1.5).logpdf(log_noise) - squares / 2 - len(y) * (log_noise + np.log(2 * np.pi) / 2)


@given(st.sampled_from([2, 30, 20_000]), st.floats(-6, 3))
def test_a_learned_noise_is_integrated_out(rows, log_noise):
    y = np.random.default_rng(0).normal(0, np.exp(log_noise), rows).astype(np.float32).astype(float)
    grid = np.linspace(-14, 12, 200_001)
    terms = log_joint(y, grid)
    expected = terms.max() + np.log(integrate.trapezoid(np.exp(terms - terms.max()), grid))
    outputs = torch.zeros(rows, 1, dtype=torch.float64, requires_grad=True)
    found = Task(target_of(LearnedNoise(), y)).log_likelihood(outputs)
    assert found.item() == pytest.approx(expected, abs=0.01)
    precision = np.average(np.exp(-2 * grid), weights=np.exp(terms - terms.max()))
    np.testing.assert_allclose(torch.autograd.grad(found, outputs)[0][:, 0], precision * y, rtol=0.02)


def test_each_draw_gets_a_noise_from_its_own_conditional():
    y, grid = np.random.default_rng(0).normal(0, 0.3, 20), np.linspace(-5, 5, 5001)
    outputs = torch.tensor([0.0, 3.0]).repeat_interleave(4000)[:, None, None].expand(-1, 20, 1)
    found = parameters_given(target_of(LearnedNoise(), y), outputs, np.random.default_rng(0)).reshape(2, -1)
    for draws, output in zip(found, (0, 3), strict=True):
        mass = np.exp(log_softmax(log_joint(y - output, grid)))
        assert draws.mean() == pytest.approx(mass @ grid, abs=0.01)
        assert draws.std() == pytest.approx(np.sqrt(mass @ grid**2 - (mass @ grid) ** 2), rel=0.05)


def test_the_network_the_likelihood_and_the_prior_are_the_references():
    target = target_of(Categorical(3), np.array([0.0, 2, 1, 1]))
    task = Task(target)
    network = task.network()
    weights = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
    assert not torch.equal(weights[:2], task.network()[0].weight[:, 0])
    outputs = network(task.x)
    torch.testing.assert_close(outputs, target.model.network.forward(weights, task.x))
    likelihood = -torch.nn.functional.cross_entropy(outputs, task.y, reduction="sum")
    torch.testing.assert_close(task.log_likelihood(outputs), likelihood)
    prior = stats.norm(0, [2] * 4 + [2**0.5] * 9).logpdf(weights).sum()
    assert task.log_prior(network).item() == pytest.approx(prior) == task.log_prior(weights).item()
    with pytest.raises(ValueError, match=r"shape \(4, 3\), and got \(4,\)"):
        task.log_likelihood(outputs[:, 0])
    with pytest.raises(ValueError, match="a y of shape"):
        task.log_likelihood(outputs, task.y[:, None])


def test_the_network_is_the_users_own_even_where_it_was_compiled():
    def build(*sizes):
        return torch.nn.Sequential(OrderedDict(head=torch.nn.Linear(*sizes))).double()

    network = network_of(build, FixedNoise(1.0), np.ones((3, 1)), np.zeros(3))
    model = Model(network, FixedNoise(1.0), GaussianPrior.by_layer(network, "unit"))
    task = Task(Target(model, np.ones((3, 1)), np.zeros(3)), build)
    assert type(network) is Perceptron and task.network().head(task.x)[0] != task.network()(task.x)[0]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_saved_priors_density_is_over_the_weights(rank):
    mean, weights, *columns = np.random.default_rng(0).normal(size=(2 + rank, 7))
    factor = np.reshape(columns, (rank, 7)).T
    prior = WeightMixture.gaussian(mean, 0.1, factor).as_prior()
    expected = stats.multivariate_normal(mean, factor @ factor.T + 0.01 * np.eye(7)).logpdf(weights)
    found = Task(target_of(FixedNoise(1.0), np.zeros(3), prior)).log_prior(torch.tensor(weights))
    assert found.item() == pytest.approx(expected)


NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@NEEDS_CUDA
@pytest.mark.parametrize("likelihood", [LearnedNoise(), FixedNoise(0.5), Categorical(3)])
def test_the_densities_take_cuda_tensors(likelihood):
    task = Task(target_of(likelihood, np.array([0.0, 2, 1, 1])))
    network = task.network()
    expected = task.log_likelihood(network(task.x)) + task.log_prior(network)
    found = task.log_likelihood(network.cuda()(task.x.cuda())) + task.log_prior(network)
    found.backward()
    assert found.is_cuda and found.item() == pytest.approx(expected.item(), rel=1e-4)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
