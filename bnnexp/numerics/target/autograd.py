"""The back end that serves every model: torch differentiates its network, likelihood and prior."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.clock import off_the_clock
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.prior import normal_log_density

# Draws × rows × a network's footprint, in one pass.
CHUNK_PRODUCTS = 2**27
# Recording a density takes as long as about so many of its gradients.
RECORD_AFTER = 500

WithGradient = tuple[Tensor, Tensor]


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


def log_likelihood(model: Model, positions: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Positions (..., size), x (..., rows, inputs) and y (..., rows) -> the sums over the rows, (...)."""
    z, parameters = positions.split([model.prior.size, model.likelihood.size], -1)
    outputs = model.network.forward(model.prior.weights(z), x)
    return model.likelihood.log_density(outputs, parameters, y).sum(-1)


def _recorded(
    function: Callable[[Tensor], WithGradient], example: Tensor
) -> Callable[[Tensor], WithGradient]:
    """The function's operations, those of autograd too, to be replayed without Python or a graph.

    For a small network that is about three times as fast. One that branches on a value is left as it is.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            with off_the_clock():
                from torch.fx.experimental.proxy_tensor import make_fx
            recording = make_fx(function)(example)
            recording.graph.eliminate_dead_code()
            for node in recording.graph.nodes:
                # TorchScript chooses among an operation's overloads itself, and takes a device by its name.
                node.target = getattr(node.target, "overloadpacket", node.target)
                node.kwargs = {
                    k: str(v) if isinstance(v, torch.device) else v for k, v in node.kwargs.items()
                }
            recording.recompile()
            frozen = torch.jit.freeze(torch.jit.script(recording.eval()))
        replay = torch.inference_mode()(frozen.forward)
        # Numbers that left torch on the way would be replayed as constants.
        elsewhere = 0.9 * example + 0.01
        torch.testing.assert_close(replay(elsewhere), function(elsewhere), rtol=1e-4, atol=1e-4)
    except Exception:
        return function
    return replay


class AutogradDensity:
    """In double precision, but for a network that chooses otherwise."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any], temperature: float) -> None:
        self._model, self._temperature = model, temperature
        self._x, self._y = (torch.from_numpy(array.astype(np.float64)) for array in (x, y))
        self._evaluate: Callable[[Tensor], WithGradient] = lambda point: value_and_gradient(
            self._log_density, point
        )
        self._calls = 0

    def _log_density(self, position: Tensor) -> Tensor:
        prior, likelihood = self._model.prior, self._model.likelihood
        value = log_likelihood(self._model, position, self._x, self._y)
        value = value + prior.log_density(position[: prior.size])
        if likelihood.size:
            own = normal_log_density(position[prior.size :], likelihood.prior_means, likelihood.prior_sds)
            value = value + own
        return value / self._temperature

    def __call__(self, position: Floats, gradient: Floats) -> float:
        """The log density, whose gradient is written in place."""
        self._calls += 1
        if self._calls == RECORD_AFTER:
            self._evaluate = _recorded(self._evaluate, torch.tensor(position))
        value, slope = self._evaluate(torch.from_numpy(position))
        gradient[:] = slope.numpy()
        return value.item()


class AutogradMinibatches:
    """In single precision, on any device."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any], device: str = "cpu") -> None:
        self._model, self._x, self._y = model, as_tensor(x, device), as_tensor(y, device)

    def __call__(self, z: Tensor, chosen: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        def of_draws(draws: Tensor) -> Tensor:
            rows = torch.from_numpy(chosen).to(z.device).unsqueeze(1)
            return log_likelihood(self._model, draws, self._x[rows], self._y[rows])

        parts = (
            value_and_gradient(of_draws, part) for part in chunks(self._model.network, z, 1, chosen.size)
        )
        values, gradients = zip(*parts, strict=True)
        return torch.cat(values, 1), torch.cat(gradients, 1)
