import numpy as np
import pytest
import torch

from bnnexp.numerics.covariance_functions import Kernel
from bnnexp.numerics.hypernet import Functions, HyperTraining, hyper_architecture, loss_gradient, train
from bnnexp.numerics.mlp import forward
from bnnexp.numerics.model import Architecture
from bnnexp.numerics.targets import AbsoluteValues, GaussianProcess

X = np.linspace(-10, 10, 12)


@pytest.mark.parametrize("random", [False, True])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_gradient_is_autograds(activation, random):
    architecture, rng = Architecture((1, 5, 4, 1), activation), np.random.default_rng(0)
    functions = Functions(AbsoluteValues(-10, 10), X, architecture, random)
    hyper = hyper_architecture(functions)
    parameters = torch.tensor(0.1 * rng.standard_normal(hyper.size), requires_grad=True)
    features, inputs, y = batch = [t.double() for t in functions.present(functions.for_training(rng), rng)]
    weights = forward(hyper, parameters, features)
    error = (forward(architecture, weights, inputs)[..., 0] - y).square().mean()
    (error + 0.3 * weights.var(dim=0, correction=0).sum()).backward()
    torch.testing.assert_close(loss_gradient(functions, parameters.detach(), batch, 0.3), parameters.grad)


def test_random_inputs_come_with_their_own_values():
    functions = Functions(GaussianProcess(Kernel("linear")), X, Architecture((1, 1)), random=True)
    features, inputs, y = functions.present(np.outer([2.0, -1.0], functions.x), np.random.default_rng(0))
    torch.testing.assert_close(y, torch.tensor([[2.0], [-1.0]]) * inputs[..., 0])
    torch.testing.assert_close(features[:, len(X) :], inputs[..., 0])
    assert not torch.equal(inputs[0], inputs[1])
    np.testing.assert_array_equal(functions.x[:: functions.stride], X)


def test_a_hypernetwork_for_lines_reads_off_their_slopes():
    functions = Functions(GaussianProcess(Kernel("linear", 100.0)), X, Architecture((1, 1)), random=False)
    rng, state = np.random.default_rng(0), torch.get_rng_state()
    hypernetwork = train(functions, HyperTraining(200), rng, "cpu")
    lines = np.outer([-150.0, 30.0, 80.0], X)
    np.testing.assert_allclose(functions.primary(hypernetwork.fit(lines, rng), X), lines, atol=15)
    assert torch.equal(torch.get_rng_state(), state)
