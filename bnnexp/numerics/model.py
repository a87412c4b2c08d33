"""A network, its Bayesian model and its data, as the sampler and the trainer both take them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Likelihood = Literal["bernoulli", "categorical", "gaussian", "varying"]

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
    def depth(self) -> int:
        """Hidden layers."""
        return len(self.sizes) - 2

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


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """A Gaussian over a network's parameters, through the coordinates z ~ N(0, diag(sd²)) that are inferred.

    Without a `factor` the coordinates are the weights. With one, weights = shift + factor z.
    """

    sd: NDArray[np.float64]  # (coordinates,)
    factor: NDArray[np.float64] | None = None  # (weights, coordinates), or (weights,) if it is diagonal
    shift: NDArray[np.float64] | float = 0.0

    @classmethod
    def by_layer(
        cls, architecture: Architecture, variance: Literal["unit", "fan_in"], scale: float = 1.0
    ) -> "WeightPrior":
        """Independent weights and biases, of variance scale² or scale²/fan-in."""
        sds = [scale * (1.0 if variance == "unit" else inputs**-0.5) for _, inputs in architecture.shapes]
        return cls(np.repeat(sds, architecture.layer_sizes))

    @classmethod
    def factored(cls, mean: NDArray[np.float64], factor: NDArray[np.float64]) -> "WeightPrior":
        """weights = mean + factor z with z ~ N(0, I)."""
        return cls(np.ones(factor.shape[-1]), factor, mean)


@dataclass(frozen=True, eq=False)
class Model:
    """A network, a likelihood and a prior; the posterior density is raised to 1/temperature.

    A position is the prior's coordinates. A Gaussian likelihood with `noise=None` learns its noise, whose
    logarithm follows them as one more. A `varying` one is Gaussian with a noise of its own at each row: the
    network's two outputs are the mean, and the log noise less LOG_NOISE_MEAN.
    """

    architecture: Architecture
    likelihood: Likelihood
    prior: WeightPrior
    noise: float | None = None
    temperature: float = 1.0

    def __post_init__(self) -> None:
        prior, size = self.prior, self.architecture.size
        if len(prior.sd if prior.factor is None else prior.factor) != size:
            raise ValueError(f"the prior must have a row for each of the {size} weights")
        if self.likelihood == "varying" and (self.architecture.sizes[-1] != 2 or self.noise is not None):
            raise ValueError("a varying noise takes a network with two outputs, and no fixed noise")

    @property
    def learns_noise(self) -> bool:
        return self.likelihood == "gaussian" and self.noise is None

    @property
    def size(self) -> int:
        """Dimensions of the posterior."""
        return len(self.prior.sd) + self.learns_noise

    def prior_moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Mean and standard deviation of each dimension, before tempering."""
        mean, sd = np.zeros_like(self.prior.sd), self.prior.sd
        if self.learns_noise:
            return np.append(mean, LOG_NOISE_MEAN), np.append(sd, LOG_NOISE_SD)
        return mean, sd

    def weights(self, positions: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., size) -> (..., the network's parameters and then any log noise)."""
        factor = self.prior.factor
        if factor is None:
            return positions
        z, log_noise = np.split(positions, [len(self.prior.sd)], axis=-1)
        weights = self.prior.shift + (z * factor if factor.ndim == 1 else z @ factor.T)
        return np.concatenate([weights, log_noise], axis=-1, dtype=positions.dtype)


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and its data: x (rows, inputs) and y (rows,).

    With one more axis in front of both, each fit of a batch has its own data.
    """

    model: Model
    x: NDArray[Any]
    y: NDArray[Any]

    def __post_init__(self) -> None:
        if self.x.shape != (*self.y.shape, self.model.architecture.sizes[0]):
            raise ValueError(f"x {self.x.shape} and y {self.y.shape} do not suit the network")

    @property
    def rows(self) -> int:
        return self.y.shape[-1]

    def of_fits(self, index: int | NDArray[np.intp]) -> "Problem":
        """What one fit of a batch sees, or some of them."""
        return self if self.y.ndim == 1 else Problem(self.model, self.x[index], self.y[index])


def width_for(weights: int, depth: int, inputs: int, outputs: int) -> int:
    """The width of `depth` >= 1 equal hidden layers that brings the non-bias weights closest to `weights`."""
    return min(
        range(1, weights + 1),
        key=lambda width: abs(width * (inputs + outputs) + (depth - 1) * width**2 - weights),
    )
