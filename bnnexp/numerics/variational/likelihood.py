"""A problem's log-likelihood and its gradient: from the kernel on the CPU, and from torch on other devices.

Both take positions z (fits, samples, size) and each fit's row numbers (fits, rows). They give the sums over
those rows (fits, samples), and their gradients, shaped like z.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics import mlp
from bnnexp.numerics.kernel.density import targets_of
from bnnexp.numerics.kernel.minibatches import Minibatches
from bnnexp.numerics.model import LOG_NOISE_MEAN, Model, Problem


class KernelLikelihood:
    def __init__(self, problem: Problem) -> None:
        self._minibatches = Minibatches(problem)

    def __call__(self, z: Tensor, chosen: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        values, gradients = self._minibatches.log_likelihood(z.numpy(), chosen)
        return torch.from_numpy(values), torch.from_numpy(gradients)


class TorchLikelihood:
    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        self._model, prior = problem.model, problem.model.prior
        self._shift = as_tensor(np.atleast_1d(prior.shift), device)
        self._factor = None if prior.factor is None else as_tensor(prior.factor, device)
        targets = targets_of(problem.model, problem.y.ravel(), problem.y.size)
        self._data = [as_tensor(array, device).flatten(0, -2) for array in (problem.x, targets)]

    def __call__(self, z: Tensor, chosen: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        model, factor, positions = self._model, self._factor, z.flatten(0, 1)
        rows = torch.from_numpy(chosen).to(z.device)
        # Each is (fits × samples, inputs or outputs, rows).
        x, targets = (
            data[rows][:, None].expand(-1, z.shape[1], -1, -1).flatten(0, 1).mT for data in self._data
        )
        weights = positions[:, :-1] if model.learns_noise else positions
        if factor is not None:
            weights = self._shift + (weights * factor if factor.ndim == 1 else weights @ factor.T)
        outputs, pull_back = mlp.linearize(model.architecture, weights, x)
        values, scores = _density(model, positions, outputs, targets)
        gradient = pull_back(scores)
        if factor is not None:
            gradient = gradient * factor if factor.ndim == 1 else gradient @ factor
        if model.learns_noise:
            of_log_noise = (scores * (targets - outputs)).sum(-1) - x.shape[-1]
            gradient = torch.cat([gradient, of_log_noise], 1)
        return values.sum((1, 2)).view(z.shape[:2]), gradient.view_as(z)


def likelihood_on(device: str, problem: Problem) -> KernelLikelihood | TorchLikelihood:
    return KernelLikelihood(problem) if device == "cpu" else TorchLikelihood(problem, device)


def as_tensor(array: NDArray[Any], device: torch.device | str = "cpu") -> Tensor:
    """In single precision; copied only if it has to be."""
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)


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
        terms = targets * outputs - outputs.relu() - functional.softplus(-bounded.abs())
        return terms, targets - bounded.sigmoid()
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
