"""A target joins a model to data. It is all that a method of inference sees.

It has two back ends. `autograd` serves every model, and is the reference. The compiled `kernel` takes over on
the CPU, for the models that it supports. Where it lacks only the network, a chain's density is a `hybrid`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.kernel import outputs as compiled
from bnnexp.numerics.kernel.density import CompiledDensity, density_of, supports, supports_the_rest
from bnnexp.numerics.kernel.minibatches import CompiledMinibatches
from bnnexp.numerics.kernel.simd import LANES
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.module import ModuleNetwork
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.target.autograd import AutogradDensity, AutogradMinibatches, as_tensor, chunks
from bnnexp.numerics.target.hybrid import HybridDensity


@dataclass(frozen=True, eq=False)
class Target:
    """The posterior of a model given x (rows, inputs) and y (rows,), raised to 1/temperature.

    With one more axis in front of both, each fit of a batch has its own data.
    """

    model: Model
    x: NDArray[Any]
    y: NDArray[Any]
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.x.shape != (*self.y.shape, self.model.network.inputs):
            raise ValueError(f"x {self.x.shape} and y {self.y.shape} do not suit the network")
        if not self.model.likelihood.admits(self.y):
            raise ValueError(f"y holds values that {self.model.likelihood} cannot give")

    @property
    def rows(self) -> int:
        return self.y.shape[-1]

    @property
    def size(self) -> int:
        """Dimensions of a position."""
        return self.model.size

    @property
    def label(self) -> str:
        return self.model.network.label

    @property
    def compiled(self) -> bool:
        return supports(self.model)

    def gradient_seconds(self, rows: int | None = None) -> float:
        """Roughly, on so many of its rows or on all, and without torch's cost of a call."""
        network, rows = self.model.network, (self.rows if rows is None else rows) + 30
        if isinstance(network, ModuleNetwork):
            return network.seconds * rows
        # Wide layers fill the vector registers, and the first has only two products.
        each = 5e-10 / LANES if network.large else 1.3e-10
        return network.size * rows * each * (1 if self.compiled else 5)

    def of_fits(self, index: int | NDArray[np.intp]) -> "Target":
        """What one fit of a batch sees, or some of them."""
        return self if self.y.ndim == 1 else replace(self, x=self.x[index], y=self.y[index])

    def density(self) -> CompiledDensity | AutogradDensity:
        """The normalised log prior plus the log-likelihood, over the temperature, as a chain evaluates it."""
        if self.compiled:
            return density_of(self.model, self.x, self.y, self.temperature)
        return self.torch_density()

    def torch_density(self) -> AutogradDensity:
        """The same with the network in torch, where several chains can share a call."""
        hybrid = supports_the_rest(self.model) and not self.compiled and self.model.prior.factor is None
        return (HybridDensity if hybrid else AutogradDensity)(self.model, self.x, self.y, self.temperature)

    def minibatches(self, device: str = "cpu") -> CompiledMinibatches | AutogradMinibatches:
        """The log-likelihood as a function of positions z (fits, draws, size) and row numbers (fits, rows).

        That gives the sums over each fit's rows (fits, draws), and their gradients, shaped like z. Rows are
        numbered through all of the data sets.
        """
        x, y = self.x.reshape(-1, self.x.shape[-1]), self.y.ravel()
        if device == "cpu" and self.compiled:
            return CompiledMinibatches(self.model, x, y)
        return AutogradMinibatches(self.model, x, y, device)


def outputs_of(network: Network, draws: ArrayLike, x: ArrayLike) -> NDArray[np.float32]:
    """Draws (..., size) and x (rows, inputs) -> (..., rows, outputs). Any further coordinates are ignored."""
    draws, x = np.asarray(draws), np.asarray(x)
    if draws.shape[-1] < network.size:
        raise ValueError(f"a draw must have {network.size} weights, not {draws.shape[-1]}")
    weights = np.require(draws[..., : network.size], np.float32, ["C", "W"]).reshape(-1, network.size)
    if type(network) is Perceptron:
        outputs = compiled.forward(network, weights, x)
    else:
        parts = chunks(network, torch.from_numpy(weights), 0, len(x))
        outputs = torch.cat([network.forward(part, as_tensor(x)) for part in parts]).numpy()
    return outputs.reshape(*draws.shape[:-1], *outputs.shape[1:])
