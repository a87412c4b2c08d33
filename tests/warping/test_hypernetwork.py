import numpy as np
import pytest
import torch

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.hypernetwork import (
    HyperTraining,
    TargetFunctions,
    TrainingSet,
    hyper_architecture,
    train,
)
from bnnexp.warping.processes import AbsoluteValues, GaussianProcess

X = np.linspace(-10, 10, 12)


@pytest.mark.parametrize("inputs", ["grid", "random"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_gradient_is_autograds(activation, inputs):
    architecture, rng = Perceptron((1, 5, 4, 1), activation), np.random.default_rng
    functions = TargetFunctions(AbsoluteValues(-10, 10), X, architecture, HyperTraining(1, 0.3, inputs))
    hyper, values = hyper_architecture(functions), functions.sample(12, rng(0))
    parameters = torch.tensor(0.1 * rng(1).standard_normal(hyper.size), requires_grad=True)
    features, x, y = (t.double() for t in functions.present(values, rng(2)))
    weights = hyper.forward(parameters, features[4:])
    error = (architecture.forward(weights, x.expand(12, -1, -1)[4:])[..., 0] - y[4:]).square().mean()
    (error + 0.3 * weights.var(dim=0, correction=0).sum()).backward()
    found = TrainingSet(functions, values, rng(2), "cpu").loss_gradient(
        parameters.detach().float(), slice(4, 12)
    )
    torch.testing.assert_close(found, parameters.grad.float())


def test_the_authors_training_is_plain_adam_on_one_set_of_raw_functions():
    architecture, target = Perceptron((1, 6, 1), "bump"), AbsoluteValues(-10, 10)
    functions = TargetFunctions(target, X, architecture, HyperTraining(5, 0.0, authors=True))
    hyper, rng = Perceptron((len(X), 20, 20, architecture.size)), np.random.default_rng(0)
    parameters = torch.tensor(rng.normal(0, 0.1, hyper.size), requires_grad=True)
    y, first, second = torch.tensor(target.sampler(X)(500, rng)), 0, 0
    for step in range(1, 6):
        fitted = architecture.forward(hyper.forward(parameters, y), torch.tensor(X)[:, None])[..., 0]
        (gradient,) = torch.autograd.grad((fitted - y).square().mean(), parameters)
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        move = first / (1 - 0.9**step) / ((second / (1 - 0.999**step)).sqrt() + 1e-8)
        parameters = parameters - 0.005 * move
    found = train(functions, np.random.default_rng(0), "cpu").parameters
    torch.testing.assert_close(found, parameters.detach().float(), atol=2e-4, rtol=0)


def test_random_inputs_come_with_their_own_values():
    functions = TargetFunctions(
        GaussianProcess(CovarianceFunction("linear")),
        X,
        Perceptron((1, 1)),
        HyperTraining(1, inputs="random"),
    )
    features, inputs, y = functions.present(np.outer([2.0, -1.0], functions.x), np.random.default_rng(0))
    torch.testing.assert_close(y, torch.tensor([[2.0], [-1.0]]) * inputs[..., 0])
    torch.testing.assert_close(features[:, len(X) :], inputs[..., 0])
    assert not torch.equal(inputs[0], inputs[1])
    np.testing.assert_array_equal(functions.x[:: functions.stride], X)


def test_a_hypernetwork_for_lines_reads_off_their_slopes():
    functions = TargetFunctions(
        GaussianProcess(CovarianceFunction("linear", 100.0)), X, Perceptron((1, 1)), HyperTraining(200)
    )
    rng, state = np.random.default_rng(0), torch.get_rng_state()
    hypernetwork = train(functions, rng, "cpu")
    lines = np.outer([-150.0, 30.0, 80.0], X)
    np.testing.assert_allclose(functions.primary(hypernetwork.fit(lines, rng), X), lines, atol=15)
    assert torch.equal(torch.get_rng_state(), state)
