"""A model's log-likelihood and its gradient in torch, for batches of networks."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics import mlp
from bnnexp.numerics.model import LOG_NOISE_MEAN, Model


class LogLikelihood:
    """On a device, as a function of the model's positions."""

    def __init__(self, model: Model, device: torch.device | str = "cpu") -> None:
        self.model, factor = model, model.prior.factor
        self.shift = as_tensor(np.atleast_1d(model.prior.shift), device)
        self.factor = None if factor is None else as_tensor(factor, device)

    def __call__(self, positions: Tensor, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The sum over rows (networks,) and its gradient, shaped like the positions (networks, size).

        x is (networks, inputs, rows) and targets (networks, outputs, rows).
        """
        model, factor = self.model, self.factor
        weights = positions[:, :-1] if model.learns_noise else positions
        if factor is not None:
            weights = self.shift + (weights * factor if factor.ndim == 1 else weights @ factor.T)
        outputs, pull_back = mlp.linearize(model.architecture, weights, x)
        values, scores = _density(model, positions, outputs, targets)
        gradient = pull_back(scores)
        if factor is not None:
            gradient = gradient * factor if factor.ndim == 1 else gradient @ factor
        if model.learns_noise:
            of_log_noise = (scores * (targets - outputs)).sum(-1) - x.shape[-1]
            gradient = torch.cat([gradient, of_log_noise], 1)
        return values.sum((1, 2)), gradient


def as_tensor(array: NDArray[Any], device: torch.device | str = "cpu") -> Tensor:
    """In single precision; copied only if it has to be."""
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)


def encode(model: Model, y: NDArray[Any]) -> NDArray[Any]:
    """(..., rows) -> (..., rows, outputs): classes become one-hot."""
    if model.likelihood == "categorical":
        return np.eye(model.architecture.sizes[-1], dtype=np.float32)[y.astype(np.intp)]
    return y[..., None]


def _varying(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_noise = outputs[..., :1, :], outputs[..., 1:, :] + LOG_NOISE_MEAN
    inverse_noise = (-log_noise).exp()
    z = (targets - mean) * inverse_noise
    terms = -z.square() / 2 - log_noise - math.log(2 * math.pi) / 2
    return terms, torch.cat([z * inverse_noise, z.square() - 1], -2)


def _density(model: Model, weights: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The log density's terms, and its derivatives by the outputs; rows are the last axis."""
    if model.likelihood == "categorical":
        log_probabilities = outputs.log_softmax(-2)
        return targets * log_probabilities, targets - log_probabilities.exp()
    if model.likelihood == "bernoulli":
        # Beyond 30 the sigmoid makes denormals, which are slow.
        bounded = outputs.clamp(-30, 30)
        return targets * outputs - outputs.relu() - functional.softplus(
            -bounded.abs()
        ), targets - bounded.sigmoid()
    if model.likelihood == "varying":
        return _varying(outputs, targets)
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
