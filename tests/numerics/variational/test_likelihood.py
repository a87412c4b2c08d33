from dataclasses import replace

import numpy as np
import pytest
import torch
from models import model_of
from torch.distributions import Bernoulli, Categorical, Normal

from bnnexp.numerics import mlp
from bnnexp.numerics.model import Architecture, Problem, WeightPrior
from bnnexp.numerics.variational.likelihood import KernelLikelihood, TorchLikelihood, as_tensor
from bnnexp.numerics.variational.trainer import initial_mean

PATHS = [KernelLikelihood, TorchLikelihood]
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


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("prior", ["model", "diagonal", "low rank"])
@pytest.mark.parametrize("name", MODELS)
def test_likelihood_and_gradient_are_those_of_torch_distributions(name, prior, path):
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
    chosen = np.array([[6, 0, 3, 3]])
    expected = by_distributions(model, weights, as_tensor(x[chosen[0]]), as_tensor(y[chosen[0]]))

    values, gradient = path(Problem(model, x, y))(z.detach()[None], chosen)
    torch.testing.assert_close(values[0].float(), expected.sum(1))
    torch.testing.assert_close(gradient[0], torch.autograd.grad(expected.sum(), z)[0], rtol=1e-4, atol=1e-4)


def test_a_minibatch_of_a_table_wider_than_a_vector_has_the_chosen_rows():
    model, rng = model_of(Architecture((37, 19)), "categorical", (1.0,)), np.random.default_rng(0)
    problem = Problem(model, rng.normal(size=(90, 37)), rng.integers(19, size=90))
    z, chosen = as_tensor(rng.normal(size=(2, 1, model.size)) / 6), rng.integers(90, size=(2, 35))
    for found, expected in zip(*(path(problem)(z, chosen) for path in PATHS), strict=True):
        torch.testing.assert_close(found.float(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 17, 1300])
def test_each_fit_sees_its_own_rows_of_its_own_data_in_any_number_of_tiles(rows):
    model, rng = MODELS["categorical"], np.random.default_rng(0)
    x, y = rng.normal(size=(3, 1500, 2)), rng.integers(4, size=(3, 1500))
    z, likelihood = as_tensor(rng.normal(size=(3, 2, model.size))), KernelLikelihood(Problem(model, x, y))
    for _ in range(2):
        chosen = rng.integers(1500, size=(3, rows))
        values, _ = likelihood(z, chosen + 1500 * np.arange(3)[:, None])
        for fit, own in enumerate(chosen):
            expected = by_distributions(model, z[fit], as_tensor(x[fit, own]), as_tensor(y[fit, own]))
            torch.testing.assert_close(values[fit].float(), expected.sum(1))


@pytest.mark.parametrize(
    ("size", "row", "error"), [(3, 0, ValueError), (4, 5, IndexError), (4, -1, IndexError)]
)
def test_a_wrong_size_or_row_never_reaches_the_kernel(size, row, error):
    likelihood = KernelLikelihood(Problem(MODELS["learned noise"], np.zeros((5, 2)), np.zeros(5)))
    with pytest.raises(error):
        likelihood(torch.zeros(1, 1, size), np.array([[row]]))


@pytest.mark.parametrize("path", PATHS)
def test_a_saturated_logit_keeps_its_exact_log_likelihood(path):
    model = model_of(Architecture((1, 1)), "bernoulli", (1.0,))
    likelihood = path(Problem(model, np.array([[1.0], [1.0], [-1.0]]), np.array([0, 1, 1])))
    values, _ = likelihood(torch.tensor([200.0, 0.0]).expand(3, 1, 2), np.arange(3)[:, None])
    assert values[:, 0].tolist() == pytest.approx([-200, 0, -200], abs=1e-6)


def test_initial_matrices_fill_the_he_uniform_range_and_biases_are_zero():
    model = model_of(Architecture((24, 500, 1)), "bernoulli", (1.0, 1.0))
    mean = initial_mean(model, torch.Generator().manual_seed(0))
    matrix, bias = mlp.unflatten(model.architecture, mean)[0]
    assert [matrix.min(), matrix.max()] == pytest.approx([-0.5, 0.5], abs=0.001)
    assert not bias.any()


def test_data_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="do not suit"):
        Problem(MODELS["bernoulli"], np.zeros((5, 2)), np.zeros((5, 1)))
