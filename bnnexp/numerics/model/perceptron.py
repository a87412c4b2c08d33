"""The multilayer perceptron: the default network, and the one that the kernel compiles."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.network import Network

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda z: z,
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "sin": torch.sin,
    "rbf": lambda z: torch.exp(-z.square()),
    "bump": lambda z: (z.tanh().square() - 1) / 2,  # what the warping authors' code calls a sigmoid
}
LAYERS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}


@dataclass(frozen=True)
class Perceptron(Network):
    """Layer by layer, its flat vector holds the (outputs, inputs) matrix by rows and then the biases.

    That is the order of `torch.nn.utils.parameters_to_vector` for a stack of `Linear` layers.
    """

    sizes: tuple[int, ...]  # inputs, hidden widths, outputs
    activation: str = "relu"
    slope: float = 0.0  # of "leaky" below zero

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """(outputs, inputs) of each layer."""
        return [(outputs, inputs) for inputs, outputs in pairwise(self.sizes)]

    @property
    def layer_sizes(self) -> list[int]:
        return [outputs * (inputs + 1) for outputs, inputs in self.shapes]

    @cached_property
    def size(self) -> int:
        return sum(self.layer_sizes)

    @property
    def fan_in(self) -> NDArray[np.int64]:
        return np.repeat(self.sizes[:-1], self.layer_sizes)

    @property
    def groups(self) -> NDArray[np.int64]:
        """The weights from each input, then the first biases, and then each later layer."""
        groups = self.inputs + np.repeat(np.arange(self.depth + 1), self.layer_sizes)
        groups[: self.inputs * self.sizes[1]] = np.tile(np.arange(self.inputs), self.sizes[1])
        return groups

    @property
    def linear(self) -> bool:
        return self.depth == 0

    @property
    def label(self) -> str:
        return f"depth={self.depth}"

    def activate(self, z: Tensor) -> Tensor:
        if self.activation == "leaky":
            return torch.nn.functional.leaky_relu(z, self.slope)
        return ACTIVATIONS[self.activation](z)

    def unflatten(self, weights: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Views of (..., size) as each layer's matrix (..., outputs, inputs) and biases (..., outputs)."""
        pieces = weights.split([n for rows, columns in self.shapes for n in (rows * columns, rows)], -1)
        return [
            (matrix.unflatten(-1, shape), bias)
            for matrix, bias, shape in zip(pieces[::2], pieces[1::2], self.shapes, strict=True)
        ]

    def forward(self, weights: Tensor, x: Tensor) -> Tensor:
        h = x.mT
        for index, (matrix, bias) in enumerate(self.unflatten(weights)):
            h = matrix @ (self.activate(h) if index else h) + bias.unsqueeze(-1)
        return h.mT

    def initial_weights(self, generator: torch.Generator) -> Tensor:
        """He-uniform matrices and zero biases."""
        weights = torch.zeros(self.size)
        for matrix, _ in self.unflatten(weights):
            bound = math.sqrt(6 / matrix.shape[1])
            matrix.uniform_(-bound, bound, generator=generator)
        return weights

    def input_scales(self, x: NDArray[np.floating]) -> Floats:
        first = np.tile(np.sqrt(np.square(x, dtype=float).mean(axis=0)).clip(min=1), self.sizes[1])
        return np.append(first, np.ones(self.size - len(first)))


class _PerceptronUnit(nn.Module):
    """One that torch has no layer for."""

    def __init__(self, network: Perceptron) -> None:
        super().__init__()
        self.network = network

    def forward(self, z: Tensor) -> Tensor:
        return self.network.activate(z)


def module_of(network: Perceptron) -> nn.Module:
    """As torch's layers, at a random start."""
    kinds = LAYERS | {"leaky": partial(nn.LeakyReLU, network.slope)}
    activation = kinds.get(network.activation, partial(_PerceptronUnit, network))
    layers = [layer for units, inputs in network.shapes for layer in (nn.Linear(inputs, units), activation())]
    return nn.Sequential(*layers[:-1])


def width_for(weights: int, depth: int, inputs: int, outputs: int) -> int:
    """The width of `depth` >= 1 equal hidden layers that brings the non-bias weights closest to `weights`."""
    return min(
        range(1, weights + 1),
        key=lambda width: abs(width * (inputs + outputs) + (depth - 1) * width**2 - weights),
    )


def _through_activation(network: Perceptron, gradient: Tensor, z: Tensor, h: Tensor) -> Tensor:
    """The gradient with respect to z, from that with respect to h = activate(z)."""
    match network.activation:
        case "relu":
            return torch.ops.aten.threshold_backward.default(gradient, z, 0.0)
        case "leaky":
            return torch.ops.aten.leaky_relu_backward.default(gradient, z, network.slope, False)
        case "gelu":
            return torch.ops.aten.gelu_backward.default(gradient, z)
        case "tanh":
            return torch.ops.aten.tanh_backward.default(gradient, h)
        case "sigmoid":
            return torch.ops.aten.sigmoid_backward.default(gradient, h)
        case "sin":
            return gradient * z.cos()
        case "rbf":
            return -2 * gradient * z * h
        case "bump":
            return -2 * gradient * z.tanh() * h
    return gradient


def linearize(network: Perceptron, weights: Tensor, x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Outputs, and the map from a gradient of the outputs to that of the weights.

    Units come before rows: weights (networks, size) and x (networks, inputs, rows) give outputs
    (networks, outputs, rows). For small networks, recording an autograd graph costs as much as the sums.
    """
    layers = network.unflatten(weights)
    inputs = [x]
    sums: list[Tensor] = []
    for matrix, bias in layers:
        if sums:
            inputs.append(network.activate(sums[-1]))
        sums.append(torch.baddbmm(bias.unsqueeze(-1), matrix, inputs[-1]))

    def pull_back(gradient: Tensor) -> Tensor:
        pieces = []
        for index in reversed(range(len(layers))):
            pieces += [gradient.sum(-1), torch.bmm(gradient, inputs[index].mT).flatten(1)]
            if index:
                gradient = torch.bmm(layers[index][0].mT, gradient)
                gradient = _through_activation(network, gradient, sums[index - 1], inputs[index])
        return torch.cat(pieces[::-1], 1)

    return sums[-1], pull_back
