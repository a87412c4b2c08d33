from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from models import EVERY_ACTIVATION, EVERY_LIKELIHOOD, assert_same_density, log_density, random_target

from bnnexp.numerics.kernel.networks import Linear
from bnnexp.numerics.likelihoods.varying import VaryingNoise
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target, outputs_of
from bnnexp.numerics.target.autograd import AutogradDensity
from bnnexp.numerics.target.hybrid import HybridDensity


@pytest.mark.parametrize("depth", [1, 2, 3, 5, 8])
@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_gradient_matches_autograd_on_the_papers_networks(depth, slope):
    sizes = (2, *[width_for(1000, depth, 2, 1)] * depth, 1)
    assert_same_density(*random_target(sizes, ("leaky", slope), rows=500))


@pytest.mark.parametrize("sizes", [(8, 50, 1), (13, 17, 1), (37, 51, 1)], ids=str)
@pytest.mark.parametrize("slope", [0, 0.5])
def test_gradient_matches_autograd_on_one_hidden_layer_over_a_table(sizes, slope):
    assert_same_density(*random_target(sizes, ("leaky", slope), LearnedNoise, rows=824))


@settings(max_examples=150)
@given(
    sizes=st.lists(st.integers(1, 20), min_size=2, max_size=5),
    activation=st.sampled_from(EVERY_ACTIVATION),
    likelihood=st.sampled_from(EVERY_LIKELIHOOD),
    rows=st.integers(1, 130) | st.integers(570, 1300),
)
def test_any_shape_matches_autograd(sizes, activation, likelihood, rows):
    target, position = random_target(sizes, activation, likelihood, rows)
    assert_same_density(target, position)
    expected = target.model.network.forward(
        torch.tensor(position[: target.model.network.size]), torch.tensor(target.x)
    )
    np.testing.assert_allclose(
        outputs_of(target.model.network, position, target.x), expected, atol=2e-5, rtol=1e-5
    )


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD)
@pytest.mark.parametrize(
    ("sizes", "rows"), [((1, 4, 1), 40), ((15, 9, 2, 7), 100), ((40, 3, 3, 3), 1300)], ids=str
)
def test_a_linear_network_is_exact_from_its_corners(sizes, rows, likelihood):
    target, position = random_target(sizes, ("linear", 0.0), likelihood, rows)
    architecture = target.model.network
    assert Linear.fits(architecture, rows)
    assert_same_density(target, position)
    expected = architecture.forward(torch.tensor(position[: architecture.size]), torch.tensor(target.x))
    np.testing.assert_allclose(outputs_of(architecture, position, target.x), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("likelihood", [FixedNoise, LearnedNoise])
@pytest.mark.parametrize(("rank", "rows"), [(None, 8), (1, 8), (16, 8), (37, 8), (None, 700), (16, 700)])
@pytest.mark.parametrize(
    ("sizes", "activation"),
    [((1, 20, 20, 1), "tanh"), ((1, 7, 1), "relu"), ((5, 7, 1), "relu"), ((5, 7, 1), "linear")],
)
def test_gradient_under_a_linear_prior_matches_autograd(sizes, activation, rank, rows, likelihood):
    assert_same_density(*random_target(sizes, (activation, 0.0), likelihood, rows, rank or "diagonal"))


@pytest.mark.parametrize("likelihood", [Bernoulli, Categorical])
def test_saturated_logits_keep_their_exact_density(likelihood):
    target, position = random_target((2, 6, 3), likelihood=likelihood)
    assert_same_density(target, 40 * position)


def line_with_noise(log_noise, slope=0.0):
    """Three rows at x = 1, where the mean is 0.5 and the log noise is as given."""
    model = random_target((1, 2), likelihood=VaryingNoise)[0].model
    position = np.array([0.25, slope, 0.25, log_noise + 1 - slope])
    return Target(model, np.ones((3, 1)), np.array([0.0, 1.0, 3.0])), position


@pytest.mark.parametrize("log_noise", [-40, -31, -8, 0, 8, 31, 80, 200])
def test_a_varying_noise_is_exact_far_from_one(log_noise):
    assert_same_density(*line_with_noise(log_noise))


@pytest.mark.parametrize("log_noise", [-50, -88, -89, -200, -1e9])
def test_a_noise_too_small_for_single_precision_has_no_density(log_noise):
    assert log_density(*line_with_noise(log_noise))[0] == -np.inf


def test_a_tiny_noise_where_there_is_no_row_does_no_harm():
    assert_same_density(*line_with_noise(0, slope=500))


def test_a_varying_noise_needs_two_outputs():
    with pytest.raises(ValueError, match="takes 2 outputs"):
        Model(Perceptron((1, 1)), VaryingNoise(), GaussianPrior(np.ones(2)))


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD)
@pytest.mark.parametrize("activation", EVERY_ACTIVATION, ids=str)
@pytest.mark.parametrize("sizes", [(2, 5, 4, 3), (2, 5, 1), (16, 48, 1)], ids=str)
@pytest.mark.parametrize("bad", [np.nan, -np.nan])
def test_a_nan_in_one_row_reaches_the_density(bad, sizes, activation, likelihood):
    target, position = random_target(sizes, activation, likelihood)
    target.x[17, 1] = bad
    assert np.isnan(log_density(target, position)[0])


def test_no_rows_leave_the_prior():
    target, position = random_target((2, 4, 1), rows=0)
    np.testing.assert_allclose(
        log_density(target, position)[1], -position / target.model.prior_moments()[1] ** 2
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros((50, 3))}, "do not suit"),
        ({"y": np.zeros(49)}, "do not suit"),
        ({"y": np.zeros((50, 1))}, "do not suit"),
        ({"y": np.full(50, 2)}, "cannot give"),
        ({}, "position must have shape"),
    ],
)
def test_wrong_shapes_never_reach_the_kernel(change, message):
    with pytest.raises(ValueError, match=message):
        new_chain(replace(random_target((2, 4, 1))[0], **change), Sampler("hmc", 0, 1), 0, np.zeros(3))


def test_a_prior_of_the_wrong_size_is_refused():
    with pytest.raises(ValueError, match=r"prior.*row"):
        Model(Perceptron((2, 4, 1)), Bernoulli(), GaussianPrior.factored(np.zeros(3), np.ones(3)))


@pytest.mark.parametrize(
    ("sizes", "rows"), [((784, 32, 10), 1300), ((300, 400, 3), 700), ((900, 7, 1), 650)], ids=str
)
def test_wide_inputs_in_several_slabs_match_autograd(sizes, rows):
    assert_same_density(*random_target(sizes, ("tanh", 0.0), Categorical, rows))


@dataclass(frozen=True)
class InTorch(Perceptron):
    """The kernel takes no subclass."""


@given(
    likelihood=st.sampled_from(EVERY_LIKELIHOOD),
    rows=st.integers(1, 40) | st.integers(570, 1300),
    factor=st.sampled_from([None, "learned"]),
)
def test_with_the_network_in_torch_the_rest_matches_autograd_even_after_a_divergence(
    likelihood, rows, factor
):
    target, position = random_target((3, 4, 3), ("tanh", 0.0), likelihood, rows, factor)
    model = replace(target.model, network=InTorch(target.model.network.sizes, "tanh"))
    density, positions = (
        Target(model, target.x, target.y, 2.0).density(),
        torch.tensor(np.outer([1, 0.5], position)),
    )
    assert type(density) is HybridDensity
    density.evaluate(positions * np.nan)
    expected = AutogradDensity(model, target.x, target.y, 2.0).evaluate(positions)
    for found, wanted in zip(density.evaluate(positions), expected, strict=True):
        assert (found - wanted).norm() <= 1e-5 * wanted.norm()
