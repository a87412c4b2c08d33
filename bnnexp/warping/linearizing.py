"""Many networks' values at the same inputs, and the way back from a gradient of them to the weights."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.kernel.minibatches import CompiledMinibatches
from bnnexp.numerics.kernel.outputs import compiled_outputs
from bnnexp.numerics.kernel.program import assemble
from bnnexp.numerics.model import Model, perceptron
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

# From weights (count, size): values (count, points), and the map from their gradient to the weights'.
Linearizer = Callable[[Tensor], tuple[Tensor, Callable[[Tensor], Tensor]]]


def squared_error_target(architecture: Perceptron, inputs: np.ndarray, y: np.ndarray) -> Target:
    """A data set for each row of y (count, points), whose log-likelihood is minus half the squared error."""
    model = Model(architecture, FixedNoise(1.0), GaussianPrior(np.ones(architecture.size)))
    return Target(model, np.broadcast_to(inputs, (*y.shape, 1)), y)


def by_kernel(architecture: Perceptron, inputs: Floats, count: int) -> Linearizer:
    program, rows = assemble(architecture, inputs), np.arange(count * len(inputs)).reshape(count, -1)
    errors = squared_error_target(architecture, inputs, np.zeros(rows.shape)).minibatches()
    assert isinstance(errors, CompiledMinibatches)

    def linearize(weights: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        # The kernel checks no bounds.
        flat = weights.contiguous().numpy().reshape(count, architecture.size)
        outputs = np.empty((count, 1, len(inputs)), np.float32)
        compiled_outputs()(program, flat, outputs)

        def pull_back(gradient: Tensor) -> Tensor:
            # A squared error pulls back its residual. That is scaled up, so as not to be lost to rounding.
            size = float(gradient.abs().max()) or 1.0
            errors.observe(outputs[:, 0] + gradient.numpy() / size)
            return errors(torch.from_numpy(flat)[:, None], rows)[1][:, 0].mul_(size)

        return torch.from_numpy(outputs[:, 0]), pull_back

    return linearize


def by_torch(architecture: Perceptron, inputs: Floats, count: int, device: str) -> Linearizer:
    x = torch.tensor(inputs.T, dtype=torch.float32, device=device).expand(count, -1, -1)

    def linearize(weights: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        outputs, pull_back = perceptron.linearize(architecture, weights, x)
        return outputs[:, 0], lambda gradient: pull_back(gradient[:, None])

    return linearize


def linearizer(architecture: Perceptron, inputs: Floats, count: int, device: str) -> Linearizer:
    """For `count` networks of one output, at inputs (points, 1)."""
    if device == "cpu":
        return by_kernel(architecture, inputs, count)
    return by_torch(architecture, inputs, count, device)
