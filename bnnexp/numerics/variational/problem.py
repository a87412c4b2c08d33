"""What is inferred: a model, its data, and the coordinates in which the posterior is Gaussian."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics import mlp
from bnnexp.numerics.model import LOG_NOISE_MEAN, Model


@dataclass(frozen=True, eq=False)
class Problem:
    """x is (rows, inputs) and y (rows,); with one more axis in front, each fit of a batch has its own data.

    Given `shift` (size,) and `factor`, the prior is w = shift + factor z with z ~ N(0, I) instead of the
    model's, and the posterior is fitted over z. `factor` is (size, rank), or (size,) if it is diagonal.
    """

    model: Model
    x: NDArray[Any]
    y: NDArray[Any]
    shift: NDArray[Any] | None = None
    factor: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if self.model.temperature != 1:
            raise ValueError("variational inference needs a temperature of 1")
        if self.x.shape != (*self.y.shape, self.model.architecture.sizes[0]):
            raise ValueError(f"x {self.x.shape} and y {self.y.shape} do not suit the network")
        if (self.shift is None) != (self.factor is None):
            raise ValueError("give both shift and factor, or neither")

    @property
    def rows(self) -> int:
        return self.y.shape[-1]

    @property
    def size(self) -> int:
        """Dimensions of the fitted Gaussian."""
        return self.model.size if self.factor is None else self.factor.shape[-1]

    def prior(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Mean and standard deviation of every fitted coordinate."""
        return self.model.prior() if self.factor is None else (np.zeros(self.size), np.ones(self.size))

    def initial_mean(self, generator: torch.Generator) -> Tensor:
        """He-uniform matrices and zero biases; under a `factor`, the prior's mean."""
        mean = torch.zeros(self.size)
        if self.factor is None:
            architecture = self.model.architecture
            for matrix, _ in mlp.unflatten(architecture, mean[: architecture.size]):
                bound = math.sqrt(6 / matrix.shape[1])
                matrix.uniform_(-bound, bound, generator=generator)
            mean[architecture.size :] = LOG_NOISE_MEAN
        return mean


class Likelihood:
    """A problem's log-likelihood on a device, as a function of the fitted coordinates."""

    def __init__(self, problem: Problem, device: torch.device | str = "cpu") -> None:
        self.model = problem.model
        self.shift, self.factor = (
            None if array is None else as_tensor(array, device) for array in (problem.shift, problem.factor)
        )

    def weights(self, z: Tensor) -> Tensor:
        """(..., fitted coordinates) -> (..., model.size)."""
        if self.shift is None or self.factor is None:
            return z
        return self.shift + (z * self.factor if self.factor.ndim == 1 else z @ self.factor.T)

    def __call__(self, z: Tensor, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The sum over rows (networks,) and its gradient, shaped like z (networks, coordinates).

        x is (networks, inputs, rows) and targets (networks, outputs, rows).
        """
        model, weights = self.model, self.weights(z)
        network = weights[:, :-1] if model.learns_noise else weights
        outputs, pull_back = mlp.linearize(model.architecture, network, x)
        values, scores = _density(model, weights, outputs, targets)
        gradient = pull_back(scores)
        if model.learns_noise:
            of_log_noise = (scores * (targets - outputs)).sum(-1) - x.shape[-1]
            gradient = torch.cat([gradient, of_log_noise], 1)
        if self.factor is not None:
            gradient = gradient * self.factor if self.factor.ndim == 1 else gradient @ self.factor
        return values.sum((1, 2)), gradient


def as_tensor(array: NDArray[Any], device: torch.device | str = "cpu") -> Tensor:
    """In single precision; copied only if it has to be."""
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)


def encode(model: Model, y: NDArray[Any]) -> NDArray[Any]:
    """(..., rows) -> (..., rows, outputs): classes become one-hot."""
    if model.likelihood == "categorical":
        return np.eye(model.architecture.sizes[-1], dtype=np.float32)[y.astype(np.intp)]
    return y[..., None]


def _density(model: Model, weights: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The log density's terms, and its derivatives by the outputs; all are (..., outputs, rows)."""
    if model.likelihood == "categorical":
        log_probabilities = outputs.log_softmax(-2)
        return targets * log_probabilities, targets - log_probabilities.exp()
    if model.likelihood == "bernoulli":
        # Beyond 30 the sigmoid makes denormals, which are slow.
        bounded = outputs.clamp(-30, 30)
        return targets * outputs - outputs.relu() - functional.softplus(
            -bounded.abs()
        ), targets - bounded.sigmoid()
    residuals = targets - outputs
    log_noise: Tensor | float
    if model.noise is None:
        log_noise = weights[..., -1, None, None]
        scores = residuals * (-2 * log_noise).exp()
    else:
        log_noise, scores = math.log(model.noise), residuals / model.noise**2
    return (scores * residuals).mul_(-0.5).sub_(log_noise + math.log(2 * math.pi) / 2), scores


def log_likelihood(model: Model, weights: Tensor, x: NDArray[Any], y: NDArray[Any]) -> Tensor:
    """log p(y | x, w) of each row: weights (..., model.size), x (rows, inputs), y (rows,) -> (..., rows)."""
    inputs, targets = (as_tensor(array).to(weights) for array in (x, encode(model, y)))
    outputs = mlp.forward(model.architecture, weights[..., : model.architecture.size], inputs)
    return _density(model, weights, outputs.mT, targets.mT)[0].sum(-2)
