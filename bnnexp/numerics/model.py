"""Descriptions of a network and of its Bayesian model, shared by the sampler and the trainer."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Likelihood = Literal["bernoulli", "categorical", "gaussian"]

# The prior on the logarithm of a learned noise, for a target of about unit variance.
LOG_NOISE_MEAN = -1.0
LOG_NOISE_SD = 1.5


@dataclass(frozen=True)
class Architecture:
    """A fully connected network whose parameters are one flat vector.

    Layer by layer, the vector holds the (outputs, inputs) matrix in row-major order and then the
    biases: the order of `torch.nn.utils.parameters_to_vector` for a stack of `Linear` layers.
    """

    sizes: tuple[int, ...]  # inputs, hidden widths, outputs
    activation: str = "relu"
    slope: float = 0.0  # of "leaky" below zero

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """(outputs, inputs) of each layer."""
        return [(outputs, inputs) for inputs, outputs in pairwise(self.sizes)]

    @property
    def layer_sizes(self) -> list[int]:
        """Weights and biases in each layer."""
        return [outputs * (inputs + 1) for outputs, inputs in self.shapes]

    @property
    def size(self) -> int:
        """Weights and biases in all."""
        return sum(self.layer_sizes)


@dataclass(frozen=True)
class Model:
    """A network, a likelihood and a zero-mean Gaussian prior; the density is raised to 1/temperature.

    A Gaussian likelihood with `noise=None` learns its noise: its logarithm follows the network's
    parameters as one more coordinate.
    """

    architecture: Architecture
    likelihood: Likelihood
    prior_scales: tuple[float, ...]  # a standard deviation for each layer's weights and biases
    noise: float | None = None
    temperature: float = 1.0

    @property
    def learns_noise(self) -> bool:
        return self.likelihood == "gaussian" and self.noise is None

    @property
    def size(self) -> int:
        """Dimensions of the posterior."""
        return self.architecture.size + self.learns_noise

    def prior(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Mean and standard deviation of every coordinate, before tempering."""
        mean = np.zeros(self.size)
        sd = np.repeat(np.asarray(self.prior_scales, dtype=np.float64), self.architecture.layer_sizes)
        if self.learns_noise:
            mean[-1] = LOG_NOISE_MEAN
            sd = np.append(sd, LOG_NOISE_SD)
        return mean, sd


def prior_scales(architecture: Architecture, prior: Literal["unit", "fan_in"]) -> tuple[float, ...]:
    """Each layer's standard deviation: 1, or that of variance 1/fan-in."""
    return tuple(1.0 if prior == "unit" else inputs**-0.5 for _, inputs in architecture.shapes)


def width_for(weights: int, depth: int, inputs: int, outputs: int) -> int:
    """The width of `depth` >= 1 equal hidden layers that brings the non-bias weights closest to `weights`."""
    return min(
        range(1, weights + 1),
        key=lambda width: abs(width * (inputs + outputs) + (depth - 1) * width**2 - weights),
    )
