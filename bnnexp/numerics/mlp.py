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
