from dataclasses import replace

import numpy as np
import pytest
import torch
from models import model_of
from torch.distributions import Bernoulli, Categorical, Normal

from bnnexp.numerics import mlp
from bnnexp.numerics.model import Architecture, Problem, WeightPrior
from bnnexp.numerics.variational.likelihood import LogLikelihood, as_tensor, encode, log_likelihood
from bnnexp.numerics.variational.trainer import initial_mean

MODELS = {
    "bernoulli": model_of(Architecture((2, 3, 1), "tanh"), "bernoulli", (1.0, 1.0)),
    "categorical": model_of(Architecture((2, 3, 4)), "categorical", (1.0, 1.0)),
    "fixed noise": model_of(Architecture((2, 3, 1), "sigmoid"), "gaussian", (1.0, 1.0), noise=0.7),
    "learned noise": model_of(Architecture((2, 1)), "gaussian", (1.0,)),
    "varying noise": model_of(Architecture((2, 3, 2), "tanh"), "varying", (1.0, 1.0)),
}


def by_distributions(model, weights, x, y):
    outputs = mlp.forward(model.architecture, weights[:, : model.architecture.size], x)
    if model.likelihood == "categorical":
        return Categorical(logits=outputs).log_prob(y)
    if model.likelihood == "bernoulli":
        return Bernoulli(logits=outputs[..., 0]).log_prob(y)
    if model.likelihood == "varying":
        return Normal(outputs[..., 0], (outputs[..., 1] - 1).exp()).log_prob(y)
    return Normal(outputs[..., 0], model.noise or weights[:, -1:].exp()).log_prob(y)


@pytest.mark.parametrize("prior", ["model", "diagonal", "low rank"])
@pytest.mark.parametrize("name", MODELS)
def test_likelihood_and_gradient_are_those_of_torch_distributions(name, prior):
    model, rng = MODELS[name], np.random.default_rng(0)
    x = rng.normal(size=(7, 2))
    y = rng.normal(size=7) if "noise" in name else rng.integers(max(2, model.architecture.sizes[-1]), size=7)
    size = model.architecture.size
    shift, factor = (
        rng.normal(size=size),
        {"diagonal": rng.random(size), "low rank": rng.random((size, 3))}.get(prior),
    )
    model = model if factor is None else replace(model, prior=WeightPrior.factored(shift, factor))
    z = weights = as_tensor(rng.normal(size=(5, model.size)) / 2).requires_grad_()
    if factor is not None:
        # A learned noise follows the prior's coordinates, as it does in the sampler.
        matrix, count = as_tensor(factor if factor.ndim == 2 else np.diag(factor)), factor.shape[-1]
        weights = torch.cat([as_tensor(shift) + z[:, :count] @ matrix.T, z[:, count:]], 1)
    np.testing.assert_allclose(model.weights(z.detach().numpy()), weights.detach(), atol=1e-6)
    expected = by_distributions(model, weights, as_tensor(x), as_tensor(y))

    data = (as_tensor(array).T.expand(5, -1, -1) for array in (x, encode(model, y)))
    values, gradient = LogLikelihood(model)(z.detach(), *data)
    torch.testing.assert_close(log_likelihood(model, weights.detach(), x, y), expected)
    torch.testing.assert_close(values, expected.sum(1))
    torch.testing.assert_close(gradient, torch.autograd.grad(expected.sum(), z)[0], rtol=1e-4, atol=1e-4)


def test_a_saturated_logit_keeps_its_exact_log_likelihood():
    model = model_of(Architecture((1, 1)), "bernoulli", (1.0,))
    values = log_likelihood(
        model, torch.tensor([200.0, 0.0]), np.array([[1.0], [1.0], [-1.0]]), np.array([0, 1, 1])
    )
    assert values.tolist() == pytest.approx([-200, 0, -200], abs=1e-6)


def test_initial_matrices_fill_the_he_uniform_range_and_biases_are_zero():
    model = model_of(Architecture((24, 500, 1)), "bernoulli", (1.0, 1.0))
    mean = initial_mean(model, torch.Generator().manual_seed(0))
    matrix, bias = mlp.unflatten(model.architecture, mean)[0]
    assert [matrix.min(), matrix.max()] == pytest.approx([-0.5, 0.5], abs=0.001)
    assert not bias.any()


def test_data_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="do not suit"):
        Problem(MODELS["bernoulli"], np.zeros((5, 2)), np.zeros((5, 1)))
