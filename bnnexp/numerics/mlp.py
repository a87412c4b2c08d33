"""The multilayer perceptron, as a function of batches of flat parameter vectors."""

from collections.abc import Callable

import torch
from torch import Tensor

from bnnexp.numerics.model import Architecture

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda z: z,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "sin": torch.sin,
    "rbf": lambda z: torch.exp(-z.square()),
    "bump": lambda z: (z.tanh().square() - 1) / 2,  # what the warping authors' code calls a sigmoid
}


def activate(architecture: Architecture, z: Tensor) -> Tensor:
    if architecture.activation == "leaky":
        return torch.nn.functional.leaky_relu(z, architecture.slope)
    return ACTIVATIONS[architecture.activation](z)


def unflatten(architecture: Architecture, weights: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Views of (..., size) as each layer's matrix (..., outputs, inputs) and biases (..., outputs)."""
    pieces = weights.split([n for rows, columns in architecture.shapes for n in (rows * columns, rows)], -1)
    return [
        (matrix.unflatten(-1, shape), bias)
        for matrix, bias, shape in zip(pieces[::2], pieces[1::2], architecture.shapes, strict=True)
    ]


def forward(architecture: Architecture, weights: Tensor, x: Tensor) -> Tensor:
    """Network outputs: weights (..., size) and x (..., rows, inputs) -> (..., rows, outputs)."""
    h = x.mT
    for index, (matrix, bias) in enumerate(unflatten(architecture, weights)):
        h = matrix @ (activate(architecture, h) if index else h) + bias.unsqueeze(-1)
    return h.mT


def _through_activation(architecture: Architecture, gradient: Tensor, z: Tensor, h: Tensor) -> Tensor:
    """The gradient with respect to z, from that with respect to h = activate(z)."""
    match architecture.activation:
        case "relu":
            return torch.ops.aten.threshold_backward.default(gradient, z, 0.0)
        case "leaky":
            return torch.ops.aten.leaky_relu_backward.default(gradient, z, architecture.slope, False)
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


def linearize(
    architecture: Architecture, weights: Tensor, x: Tensor
) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Outputs, and the map from a gradient of the outputs to that of the weights.

    Units come before rows: weights (networks, size) and x (networks, inputs, rows) give outputs
    (networks, outputs, rows). For small networks, recording an autograd graph costs as much as the sums.
    """
    layers = unflatten(architecture, weights)
    inputs = [x]
    sums: list[Tensor] = []
    for matrix, bias in layers:
        if sums:
            inputs.append(activate(architecture, sums[-1]))
        sums.append(torch.baddbmm(bias.unsqueeze(-1), matrix, inputs[-1]))

    def pull_back(gradient: Tensor) -> Tensor:
        pieces = []
        for index in reversed(range(len(layers))):
            pieces += [gradient.sum(-1), torch.bmm(gradient, inputs[index].mT).flatten(1)]
            if index:
                gradient = torch.bmm(layers[index][0].mT, gradient)
                gradient = _through_activation(architecture, gradient, sums[index - 1], inputs[index])
        return torch.cat(pieces[::-1], 1)

    return sums[-1], pull_back
