"""The primary network: the one whose weights a prior is about."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from bnnexp.numerics.gaussian import Floats, Gaussian
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.torch_settings import standard_torch

# Activations that are held at once when many networks are evaluated; this many stay in the cache.
CHUNK = 200_000


@dataclass(frozen=True)
class Primary:
    """f(x) = y_centre + y_scale · mlp(weights, (x - x_centre) / x_scale)."""

    architecture: Perceptron
    x_centre: float = 0.0
    x_scale: float = 1.0
    y_centre: float = 0.0
    y_scale: float = 1.0

    @classmethod
    def standardised(cls, architecture: Perceptron, x: Floats, moments: Gaussian) -> "Primary":
        """The MLP sees inputs, and must give values, of mean 0 and variance 1 over the grid."""
        spread = np.sqrt(moments.mean.var() + moments.mean_variance)
        return cls(architecture, float(x.mean()), float(x.std()), float(moments.mean.mean()), float(spread))

    def inputs(self, x: Floats) -> Floats:
        """What the MLP sees: (..., points) -> (..., points, 1)."""
        return ((x - self.x_centre) / self.x_scale)[..., None]

    @standard_torch()
    def __call__(self, weights: ArrayLike, x: ArrayLike) -> Floats:
        """Values in the target's units: weights (count, size), x (points,) -> (count, points)."""
        networks = torch.as_tensor(np.asarray(weights))
        inputs = torch.as_tensor(self.inputs(np.asarray(x, dtype=np.float64))).to(networks.dtype)
        chunks = networks.split(max(1, CHUNK // max(1, len(inputs) * max(self.architecture.sizes))))
        outputs = torch.cat([self.architecture.forward(chunk, inputs)[..., 0] for chunk in chunks])
        return self.y_centre + self.y_scale * outputs.double().numpy()


def warn_outside(interval: tuple[float, float], x: Tensor | Floats) -> None:
    low, high = interval
    # In single precision, an end of the interval can round to just beyond itself.
    slack = 1e-6 * max(abs(low), abs(high))
    if ((x < low - slack) | (x > high + slack)).any():
        message = (
            f"the prior was fitted on [{low:g}, {high:g}]; outside it, functions do not follow the target"
        )
        warnings.warn(message, stacklevel=3)


class PrimaryModule(nn.Module):
    """A primary network as `Linear` layers, whose parameters flatten to a prior's vector of weights.

    It maps (rows, 1) to (rows, 1), or (rows,) to (rows,), in the target's own units. `weights`, a flat
    tensor, stands in for the module's parameters in that one call, and takes the gradients.
    """

    def __init__(self, primary: Primary, weights: Floats, interval: tuple[float, float]) -> None:
        super().__init__()
        self.primary, self.interval = primary, interval
        self.layers = nn.ModuleList()
        flat = torch.as_tensor(weights, dtype=torch.get_default_dtype())
        for matrix, bias in primary.architecture.unflatten(flat):
            # On the meta device, the layer's own initialisation draws nothing from the global generator.
            layer = nn.Linear(matrix.shape[1], matrix.shape[0], device="meta")
            layer.weight, layer.bias = nn.Parameter(matrix.clone()), nn.Parameter(bias.clone())
            self.layers.append(layer)

    def forward(self, x: ArrayLike | Tensor, weights: ArrayLike | Tensor | None = None) -> Tensor:
        primary, points = self.primary, torch.as_tensor(x)
        if points.ndim > 1 and points.shape[-1] != 1:
            raise ValueError(f"the network has one input, so x is (rows,) or (rows, 1), not {points.shape}")
        warn_outside(self.interval, points)
        flat = (
            nn.utils.parameters_to_vector(self.parameters()) if weights is None else torch.as_tensor(weights)
        )
        inputs = ((points - primary.x_centre) / primary.x_scale).to(flat).reshape(-1, 1)
        outputs = primary.architecture.forward(flat, inputs)
        return primary.y_centre + primary.y_scale * outputs.reshape(flat.shape[:-1] + points.shape)
