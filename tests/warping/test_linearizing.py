from functools import partial

import numpy as np
import pytest
import torch

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.linearizing import by_kernel, by_torch


@pytest.mark.parametrize("make", [by_kernel, partial(by_torch, device="cpu")])
@pytest.mark.parametrize("architecture", [Perceptron((1, 5, 1)), Perceptron((1, 5, 4, 1), "sigmoid")])
def test_values_and_a_tiny_gradient_are_autograds(make, architecture):
    rng, inputs = np.random.default_rng(0), np.linspace(-2, 2, 7)[:, None]
    linearize = make(architecture, inputs, 3)
    for _ in range(2):
        weights = torch.tensor(rng.normal(size=(3, architecture.size)), requires_grad=True)
        direction, expected = (
            torch.tensor(rng.normal(size=(3, 7))),
            architecture.forward(weights, torch.tensor(inputs))[..., 0],
        )
        values, pull_back = linearize(weights.detach().float())
        found = values, 1e9 * pull_back(1e-9 * direction.float())
        wanted = expected.float(), torch.autograd.grad(expected, weights, direction)[0].float()
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)
