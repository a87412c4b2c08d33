"""What a Bayesian network is made of: a network, a likelihood and a prior, each in a module of its own."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Likelihood
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import Prior


@dataclass(frozen=True, eq=False)
class Model:
    """A position in its posterior is the prior's coordinates, and then the likelihood's own parameters."""

    network: Network
    likelihood: Likelihood
    prior: Prior

    def __post_init__(self) -> None:
        prior, network = self.prior, self.network
        if len(prior.sd if prior.factor is None else prior.factor) != network.size:
            raise ValueError(f"the prior must have a row for each of the {network.size} weights")
        if self.likelihood.outputs != network.outputs:
            raise ValueError(f"the likelihood takes {self.likelihood.outputs} outputs, not {network.outputs}")

    @property
    def size(self) -> int:
        """Dimensions of the posterior."""
        return self.prior.size + self.likelihood.size

    def prior_moments(self) -> tuple[Floats, Floats]:
        """Mean and standard deviation of each dimension under the prior, or under its Gaussian part."""
        means = np.append(np.zeros(self.prior.size), self.likelihood.prior_means)
        return means, np.append(self.prior.sd, self.likelihood.prior_sds)

    def weights(self, positions: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., size) -> (..., the network's weights and then the likelihood's parameters)."""
        if self.prior.factor is None:
            return positions
        z, parameters = np.split(positions, [self.prior.size], axis=-1)
        weights = self.prior.weights(torch.from_numpy(z.astype(np.float64))).numpy()
        return np.concatenate([weights, parameters], axis=-1, dtype=positions.dtype)


def perceptron_of(model: Model) -> Perceptron:
    """For code that is about layers and units."""
    if not isinstance(model.network, Perceptron):
        raise TypeError(f"this needs a perceptron, and the network is a {type(model.network).__name__}")
    return model.network
