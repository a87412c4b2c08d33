from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.distributions import Bernoulli, Categorical, Normal

from bnnexp.numerics.kernel.density import log_density
from bnnexp.numerics.kernel.networks import Linear
from bnnexp.numerics.kernel.outputs import predict
from bnnexp.numerics.mlp import ACTIVATIONS, forward
from bnnexp.numerics.model import Architecture, Model, WeightPrior, width_for

EVERY_ACTIVATION = [(name, 0.0) for name in ACTIVATIONS] + [("leaky", s) for s in (0, 0.5, 1, 1.5, -0.3)]
EVERY_LIKELIHOOD = [("bernoulli", None), ("categorical", None), ("gaussian", 0.3), ("gaussian", None)]
EVERY_LIKELIHOOD += [("varying", None)]


def by_autograd(model, x, y, position):
    """The same density from torch's distributions, in float64."""
    position = torch.tensor(position, requires_grad=True)
    x, y = torch.tensor(x), torch.tensor(y, dtype=torch.float64)
    mean, sd = map(torch.tensor, model.prior_moments())
    count = len(position) - model.learns_noise
    weights = position[:count]
    if (prior := model.prior).factor is not None:
        factor = torch.tensor(prior.factor)
        weights = torch.tensor(prior.shift) + (factor.diag() if factor.ndim == 1 else factor) @ weights
    outputs = forward(model.architecture, weights, x)
    if model.likelihood == "gaussian":
        likelihood = Normal(outputs, position[-1].exp() if model.learns_noise else model.noise)
    elif model.likelihood == "varying":
        likelihood = Normal(outputs[:, 0], (outputs[:, 1] - 1).exp())
    else:
        binary = model.likelihood == "bernoulli"
        likelihood = Bernoulli(logits=outputs[:, 0]) if binary else Categorical(logits=outputs)
    value = (likelihood.log_prob(y).sum() + Normal(mean, sd).log_prob(position).sum()) / model.temperature
    return value.item(), torch.autograd.grad(value, position)[0].numpy()


def problem(sizes, activation=("relu", 0.0), likelihood=("bernoulli", None), rows=50, temperature=1.0):
    rng = np.random.default_rng(0)
    name, noise = likelihood
    architecture = Architecture(
        (*sizes[:-1], {"bernoulli": 1, "varying": 2}.get(name, sizes[-1])), *activation
    )
    model = Model(architecture, name, WeightPrior.by_layer(architecture, "fan_in"), noise, temperature)
    x = rng.normal(size=(rows, sizes[0]))
    classes = 2 if name == "bernoulli" else sizes[-1]
    y = rng.normal(size=(rows, sizes[-1])) if name == "gaussian" else rng.integers(classes, size=rows)
    position = rng.normal(*model.prior_moments())
    if name == "varying":
        # The outputs' rounding grows by exp(−2 log noise), so they are kept moderate.
        y, position = rng.normal(size=rows), position / 2
    return model, x, y, position


def assert_matches_autograd(*arguments):
    value, gradient = log_density(*arguments)
    expected_value, expected_gradient = by_autograd(*arguments)
    assert value == pytest.approx(expected_value, rel=3e-6, abs=1e-5)
    assert np.linalg.norm(gradient - expected_gradient) <= 3e-6 * np.linalg.norm(expected_gradient)


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD, ids=str)
@pytest.mark.parametrize("activation", EVERY_ACTIVATION, ids=str)
@pytest.mark.parametrize("sizes", [(3, 7, 5, 3), (2, 11, 1)], ids=str)
def test_gradient_matches_autograd(sizes, activation, likelihood):
    assert_matches_autograd(*problem(sizes, activation, likelihood, temperature=2.5))


@pytest.mark.parametrize("depth", [1, 2, 3, 5, 8])
@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_gradient_matches_autograd_on_the_papers_networks(depth, slope):
    sizes = (2, *[width_for(1000, depth, 2, 1)] * depth, 1)
    assert_matches_autograd(*problem(sizes, ("leaky", slope), rows=500))


# At each vector width, some of these look their sums up in tables, with no input, one or several left over.
@pytest.mark.parametrize("sizes", [(8, 50, 1), (13, 17, 1), (9, 27, 1), (17, 49, 1), (37, 51, 1)], ids=str)
@pytest.mark.parametrize("slope", [0, 0.5])
def test_gradient_matches_autograd_on_one_hidden_layer_over_a_table(sizes, slope):
    assert_matches_autograd(*problem(sizes, ("leaky", slope), ("gaussian", None), rows=824))


@settings(max_examples=150)
@given(
    sizes=st.lists(st.integers(1, 20), min_size=2, max_size=5),
    activation=st.sampled_from(EVERY_ACTIVATION),
    likelihood=st.sampled_from(EVERY_LIKELIHOOD),
    rows=st.integers(1, 130) | st.integers(570, 1300),
)
def test_any_shape_matches_autograd(sizes, activation, likelihood, rows):
    model, x, y, position = problem(sizes, activation, likelihood, rows)
    assert_matches_autograd(model, x, y, position)
    expected = forward(model.architecture, torch.tensor(position[: model.architecture.size]), torch.tensor(x))
    np.testing.assert_allclose(predict(model.architecture, position, x), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD, ids=str)
@pytest.mark.parametrize(
    ("sizes", "rows"), [((1, 4, 1), 40), ((15, 9, 2, 7), 100), ((40, 3, 3, 3), 1300)], ids=str
)
def test_a_linear_network_is_exact_from_its_corners(sizes, rows, likelihood):
    model, x, y, position = problem(sizes, ("linear", 0.0), likelihood, rows)
    architecture = model.architecture
    assert Linear.fits(architecture, rows)
    assert_matches_autograd(model, x, y, position)
    expected = forward(architecture, torch.tensor(position[: architecture.size]), torch.tensor(x))
    np.testing.assert_allclose(predict(architecture, position, x), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("noise", [0.1, None])
@pytest.mark.parametrize(("rank", "rows"), [(None, 8), (1, 8), (16, 8), (37, 8), (None, 700), (16, 700)])
@pytest.mark.parametrize(
    ("sizes", "activation"),
    [((1, 20, 20, 1), "tanh"), ((1, 7, 1), "relu"), ((5, 7, 1), "relu"), ((5, 7, 1), "linear")],
)
def test_gradient_under_a_linear_prior_matches_autograd(sizes, activation, rank, rows, noise):
    model, x, y, _ = problem(sizes, (activation, 0.0), ("gaussian", noise), rows)
    rng, size = np.random.default_rng(1), model.architecture.size
    prior = WeightPrior.factored(
        rng.normal(0, 0.2, size), rng.normal(0, 0.05, (size, rank) if rank else size)
    )
    assert_matches_autograd(
        replace(model, prior=prior), x, y, rng.normal(size=(rank or size) + model.learns_noise)
    )


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD[:2], ids=str)
def test_saturated_logits_keep_their_exact_density(likelihood):
    model, x, y, position = problem((2, 6, 3), likelihood=likelihood)
    assert_matches_autograd(model, x, y, 40 * position)


def line_with_noise(log_noise, slope=0.0):
    """Three rows at x = 1, where the mean is 0.5 and the log noise is as given."""
    model, *_ = problem((1, 2), likelihood=("varying", None))
    position = np.array([0.25, slope, 0.25, log_noise + 1 - slope])
    return model, np.ones((3, 1)), np.array([0.0, 1.0, 3.0]), position


@pytest.mark.parametrize("log_noise", [-40, -31, -8, 0, 8, 31, 80, 200])
def test_a_varying_noise_is_exact_far_from_one(log_noise):
    assert_matches_autograd(*line_with_noise(log_noise))


@pytest.mark.parametrize("log_noise", [-50, -88, -89, -200, -1e9])
def test_a_noise_too_small_for_single_precision_has_no_density(log_noise):
    assert log_density(*line_with_noise(log_noise))[0] == -np.inf


def test_a_tiny_noise_where_there_is_no_row_does_no_harm():
    assert_matches_autograd(*line_with_noise(0, slope=500))


def test_a_varying_noise_needs_two_outputs():
    with pytest.raises(ValueError, match="two outputs"):
        Model(Architecture((1, 1)), "varying", WeightPrior(np.ones(2)))


@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD, ids=str)
@pytest.mark.parametrize("activation", EVERY_ACTIVATION, ids=str)
@pytest.mark.parametrize("sizes", [(2, 5, 4, 3), (2, 5, 1), (16, 48, 1)], ids=str)
@pytest.mark.parametrize("bad", [np.nan, -np.nan])
def test_a_nan_in_one_row_reaches_the_density(bad, sizes, activation, likelihood):
    model, x, y, position = problem(sizes, activation, likelihood)
    x[17, 1] = bad
    assert np.isnan(log_density(model, x, y, position)[0])


def test_no_rows_leave_the_prior():
    model, x, y, position = problem((2, 4, 1), rows=0)
    np.testing.assert_allclose(
        log_density(model, x, y, position)[1], -position / model.prior_moments()[1] ** 2
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros((50, 3))}, "x must have shape"),
        ({"y": np.zeros(49)}, "y must have 50 rows"),
        ({"y": np.full(50, 2)}, "labels must be"),
        ({"position": np.zeros(3)}, "position must have shape"),
    ],
)
def test_wrong_shapes_never_reach_the_kernel(change, message):
    arguments = dict(zip(("model", "x", "y", "position"), problem((2, 4, 1)), strict=True))
    with pytest.raises(ValueError, match=message):
        log_density(**arguments | change)


def test_a_prior_of_the_wrong_size_is_refused():
    with pytest.raises(ValueError, match="a row for each"):
        Model(Architecture((2, 4, 1)), "bernoulli", WeightPrior.factored(np.zeros(3), np.ones(3)))
