import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.numerics.model import perceptron
from bnnexp.numerics.model.perceptron import Perceptron


def normals(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_flat_weights_are_in_the_order_of_torch_modules():
    architecture = Perceptron((3, 4, 2), "tanh")
    weights, x = normals(architecture.size), normals(5, 3, seed=1)
    with torch.random.fork_rng():
        module = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 2))
    torch.nn.utils.vector_to_parameters(weights, module.parameters())
    torch.testing.assert_close(architecture.forward(weights, x), module(x))


@pytest.mark.parametrize("activation", [*perceptron.ACTIVATIONS, "leaky"])
@given(sizes=st.lists(st.integers(1, 4), min_size=2, max_size=5))
def test_written_out_gradient_is_autograds(activation, sizes):
    architecture = Perceptron(tuple(sizes), activation, 0.1)
    weights, x = normals(3, architecture.size).requires_grad_(), normals(3, 6, sizes[0], seed=1)
    direction = normals(3, 6, sizes[-1], seed=2)
    expected = architecture.forward(weights, x)
    outputs, pull_back = perceptron.linearize(architecture, weights.detach(), x.mT)
    torch.testing.assert_close(outputs.mT, expected)
    torch.testing.assert_close(pull_back(direction.mT), torch.autograd.grad(expected, weights, direction)[0])


def test_initial_matrices_fill_the_he_uniform_range_and_biases_are_zero():
    network = Perceptron((24, 500, 1))
    matrix, bias = network.unflatten(network.initial_weights(torch.Generator().manual_seed(0)))[0]
    assert [matrix.min(), matrix.max()] == pytest.approx([-0.5, 0.5], abs=0.001)
    assert not bias.any()
