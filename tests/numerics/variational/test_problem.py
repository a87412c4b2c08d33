import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, Categorical, Normal

from bnnexp.numerics import mlp
from bnnexp.numerics.model import Architecture, Model
from bnnexp.numerics.variational import Problem, log_likelihood
from bnnexp.numerics.variational.problem import Likelihood, as_tensor, encode

MODELS = {
    "bernoulli": Model(Architecture((2, 3, 1), "tanh"), "bernoulli", (1.0, 1.0)),
    "categorical": Model(Architecture((2, 3, 4)), "categorical", (1.0, 1.0)),
    "fixed noise": Model(Architecture((2, 3, 1), "sigmoid"), "gaussian", (1.0, 1.0), noise=0.7),
    "learned noise": Model(Architecture((2, 1)), "gaussian", (1.0,)),
}


def by_distributions(model, weights, x, y):
    outputs = mlp.forward(model.architecture, weights[:, : model.architecture.size], x)
    if model.likelihood == "categorical":
        return Categorical(logits=outputs).log_prob(y)
    if model.likelihood == "bernoulli":
        return Bernoulli(logits=outputs[..., 0]).log_prob(y)
    return Normal(outputs[..., 0], model.noise or weights[:, -1:].exp()).log_prob(y)


@pytest.mark.parametrize("prior", ["model", "diagonal", "low rank"])
@pytest.mark.parametrize("name", MODELS)
def test_likelihood_and_gradient_are_those_of_torch_distributions(name, prior):
    model, rng = MODELS[name], np.random.default_rng(0)
    x = rng.normal(size=(7, 2))
    y = rng.normal(size=7) if "noise" in name else rng.integers(max(2, model.architecture.sizes[-1]), size=7)
    shift = None if prior == "model" else rng.normal(size=model.size)
    factor = {"diagonal": rng.random(model.size), "low rank": rng.random((model.size, 3))}.get(prior)
    problem = Problem(model, x, y, shift, factor)
    z = weights = as_tensor(rng.normal(size=(5, problem.size)) / 2).requires_grad_()
    if factor is not None:
        weights = as_tensor(shift) + z @ as_tensor(factor if factor.ndim == 2 else np.diag(factor)).T
    expected = by_distributions(model, weights, as_tensor(x), as_tensor(y))

    data = (as_tensor(array).T.expand(5, -1, -1) for array in (x, encode(model, y)))
    values, gradient = Likelihood(problem)(z.detach(), *data)
    torch.testing.assert_close(log_likelihood(model, weights.detach(), x, y), expected)
    torch.testing.assert_close(values, expected.sum(1))
    torch.testing.assert_close(gradient, torch.autograd.grad(expected.sum(), z)[0], rtol=1e-4, atol=1e-4)


def test_a_saturated_logit_keeps_its_exact_log_likelihood():
    model = Model(Architecture((1, 1)), "bernoulli", (1.0,))
    values = log_likelihood(
        model, torch.tensor([200.0, 0.0]), np.array([[1.0], [1.0], [-1.0]]), np.array([0, 1, 1])
    )
    assert values.tolist() == pytest.approx([-200, 0, -200], abs=1e-6)


def test_initial_matrices_fill_the_he_uniform_range_and_biases_are_zero():
    model = Model(Architecture((24, 500, 1)), "bernoulli", (1.0, 1.0))
    mean = Problem(model, np.zeros((1, 24)), np.zeros(1)).initial_mean(torch.Generator().manual_seed(0))
    matrix, bias = mlp.unflatten(model.architecture, mean)[0]
    assert [matrix.min(), matrix.max()] == pytest.approx([-0.5, 0.5], abs=0.001)
    assert not bias.any()


def test_data_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="do not suit"):
        Problem(MODELS["bernoulli"], np.zeros((5, 2)), np.zeros((5, 1)))
