"""A network's last layer as a linear model of what the layers before it compute."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.numerics.model import Model
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import LearnedScales
from bnnexp.numerics.model.probe import near, seeded_weights, some_rows
from bnnexp.numerics.target import Target, outputs_of

CHECKED_ROWS = 16


def _head(network: Network) -> Perceptron:
    return Perceptron((network.layer_sizes[-1] // network.outputs - 1, network.outputs))


def _features(
    network: Network, weights: NDArray[np.floating], x: NDArray[np.floating]
) -> NDArray[np.floating]:
    """The last layer's inputs, (rows, features). A matrix that is part of an identity hands them on."""
    if network.linear:
        return x
    head, parts = _head(network), []
    for first in range(0, head.inputs, head.outputs):
        matrix = np.eye(head.outputs, head.inputs, first).ravel()
        chosen = np.concatenate([weights[: network.size - head.size], matrix, np.zeros(head.outputs)])
        parts.append(outputs_of(network, chosen, x))
    return np.hstack(parts)[:, : head.inputs]


def ends_linearly(network: Network, x: NDArray[np.floating]) -> bool:
    """Whether its last weights are a matrix and biases whose sums are its outputs."""
    head, x = _head(network), some_rows(x, CHECKED_ROWS)
    if head.inputs < 1 or head.size != network.layer_sizes[-1]:
        return False
    weights = seeded_weights(network, [1.0])[0].numpy()
    alone = outputs_of(head, weights[-head.size :], _features(network, weights, x))
    return near(torch.tensor(outputs_of(network, weights, x)), torch.tensor(alone))


def last_layer_of(target: Target, weights: NDArray[np.floating]) -> Target:
    """With the others held at these weights. The network `ends_linearly`, and its prior has no factor."""
    network, prior = target.model.network, target.model.prior
    head = _head(network)
    prior = replace(prior, sd=prior.sd[-head.size :])
    if isinstance(prior, LearnedScales):
        prior = replace(prior, groups=np.unique(prior.groups[-head.size :], return_inverse=True)[1])
    return Target(
        Model(head, target.model.likelihood, prior), _features(network, weights, target.x), target.y
    )
