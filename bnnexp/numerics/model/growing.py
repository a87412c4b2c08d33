"""A start for a deep perceptron's mean-field fit, from the fit of one hidden layer.

The ELBO of a deep network has many optima, and a random start often ends in one that pays for needless units.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior

# A second layer of these hands on the first one's outputs, exactly or nearly, if its matrix is the identity.
PASSING = ("relu", "leaky", "gelu", "tanh")


def can_grow(model: Model) -> bool:
    network, prior = model.network, model.prior
    if type(network) is not Perceptron or type(prior) is not GaussianPrior or prior.factor is not None:
        return False
    return network.depth > 1 and len(set(network.sizes[1:-1])) == 1 and network.activation in PASSING


def _inner(network: Perceptron) -> slice:
    """The weights between hidden layers."""
    return slice(network.layer_sizes[0], network.size - network.layer_sizes[-1])


def with_one_layer(model: Model) -> Model:
    network = perceptron_of(model)
    shallow = replace(network, sizes=(*network.sizes[:2], network.outputs))
    return Model(shallow, model.likelihood, GaussianPrior(np.delete(model.prior.sd, _inner(network))))


def grown(
    model: Model, mean: NDArray[np.float32], sd: NDArray[np.float32], new_sd: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The means and standard deviations of a fit `with_one_layer`, with identity layers put in."""
    network = perceptron_of(model)
    width, place = network.sizes[1], _inner(network).start
    inner = np.tile(np.append(np.eye(width), np.zeros(width)), network.depth - 1)
    return np.insert(mean, place, inner), np.insert(sd, place, np.full(len(inner), new_sd))
