"""The back end that serves every model: torch differentiates its network, likelihood and prior."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.prior import normal_log_density
from bnnexp.numerics.target.recording import Recorded

# Draws × rows × a network's footprint, in one pass.
CHUNK_PRODUCTS = 2**27


def as_tensor(array: NDArray[Any], device: torch.device | str = "cpu") -> Tensor:
    """In single precision; copied only if it has to be."""
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)


def chunks(network: Network, draws: Tensor, axis: int, rows: int) -> tuple[Tensor, ...]:
    """The draws in parts that each fit in memory, where every one meets so many rows."""
    return draws.split(max(1, CHUNK_PRODUCTS // max(1, rows * network.footprint)), axis)


def value_and_gradient(function: Callable[[Tensor], Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
    """Of a function from (..., size) to (...), even where the caller has turned gradients off."""
    with torch.inference_mode(False), torch.enable_grad():
        leaf = points.clone().requires_grad_()
        values = function(leaf)
        return values.detach(), torch.autograd.grad(values.sum(), leaf)[0]


def _log_likelihood(model: Model, z: Tensor, parameters: Tensor, x: Tensor, y: Tensor) -> Tensor:
    outputs = model.network.forward(model.prior.weights(z), x)
    return model.likelihood.log_density(outputs, parameters, y).sum(-1)


def log_likelihood(model: Model, positions: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Positions (..., size), x (..., rows, inputs) and y (..., rows) -> the sums over the rows, (...)."""
    z, parameters = positions.split([model.prior.size, model.likelihood.size], -1)
    return _log_likelihood(model, z, parameters, x, y)


class AutogradDensity:
    """In double precision, but for a network that chooses otherwise."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any], temperature: float) -> None:
        self._model, self._temperature = model, temperature
        self._x, self._y = (torch.from_numpy(array.astype(np.float64)) for array in (x, y))
        # Positions (..., size) -> log densities (...) and gradients, so several chains can share a call.
        self.evaluate = Recorded(self._value_and_gradient)

    def _value_and_gradient(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        return value_and_gradient(self._log_density, positions)

    def _log_density(self, positions: Tensor) -> Tensor:
        prior, likelihood = self._model.prior, self._model.likelihood
        z, parameters = positions.split([prior.size, likelihood.size], -1)
        value = _log_likelihood(self._model, z, parameters, self._x, self._y) + prior.log_density(z)
        if likelihood.size:
            value = value + normal_log_density(parameters, likelihood.prior_means, likelihood.prior_sds)
        return value if self._temperature == 1 else value / self._temperature

    def __call__(self, position: Floats, gradient: Floats) -> float:
        """The log density, whose gradient is written in place."""
        value, slope = self.evaluate(torch.from_numpy(position))
        gradient[:] = slope.numpy()
        return value.item()


class AutogradMinibatches:
    """In single precision, on any device."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any], device: str = "cpu") -> None:
        self._model, self._x, self._y = model, as_tensor(x, device), as_tensor(y, device)
        self._evaluate = Recorded(self._on_rows)

    def _on_rows(self, z: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        def of_draws(draws: Tensor) -> Tensor:
            return log_likelihood(self._model, draws, self._x[rows], self._y[rows])

        return value_and_gradient(of_draws, z)

    def __call__(self, z: Tensor, chosen: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        rows = torch.from_numpy(chosen).to(z.device).unsqueeze(1)
        parts = (self._evaluate(part, rows) for part in chunks(self._model.network, z, 1, chosen.size))
        values, gradients = zip(*parts, strict=True)
        return torch.cat(values, 1), torch.cat(gradients, 1)
