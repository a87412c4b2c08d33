"""A prior is a density over coordinates z, which are inferred, and an affine map from z to the weights."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bnnexp.numerics.gaussian import Floats, principal_axes
from bnnexp.numerics.model.network import Network

# Where a density is flat or curves upwards, a Gaussian that matches it is so many times as wide as its `sd`.
WIDEST = 10.0


@dataclass(frozen=True, eq=False)
class Prior(ABC):
    """Without a `factor` the coordinates are the weights. With one, weights = shift + factor z.

    N(0, diag(sd²)) is its Gaussian part, which should be about as wide as the density itself. Chains take
    their mass from it, and variational inference has its KL to it in closed form.
    """

    sd: Floats  # (coordinates,)
    factor: Floats | None = None  # (weights, coordinates), or (weights,) if it is diagonal
    shift: Floats | float = 0.0

    @property
    def size(self) -> int:
        return len(self.sd)

    @abstractmethod
    def log_density(self, z: Tensor) -> Tensor:
        """Normalised and differentiable: (..., coordinates) -> (...)."""

    def gaussian_part(self, z: Tensor) -> Tensor:
        return normal_log_density(z, 0.0, self.sd)

    def weights(self, z: Tensor) -> Tensor:
        """(..., coordinates) -> (..., weights)."""
        if self.factor is None:
            return z
        factor = z.new_tensor(self.factor)
        return z.new_tensor(self.shift) + (z * factor if factor.ndim == 1 else z @ factor.T)

    def pull_back(self, derivatives: Floats) -> Floats:
        """Derivatives by the weights (..., weights) -> by the coordinates, in units of `sd`."""
        if self.factor is not None:
            derivatives = derivatives * self.factor if self.factor.ndim == 1 else derivatives @ self.factor
        return derivatives * self.sd

    def near(self, z: Floats) -> tuple["GaussianPrior", Floats]:
        """The Gaussian prior with this one's slope and curvature at z, and that point in its coordinates."""
        point = torch.tensor(z)
        slope = torch.autograd.functional.jacobian(self.log_density, point).numpy() * self.sd
        curvature = -torch.autograd.functional.hessian(self.log_density, point).numpy()
        precisions, directions = principal_axes(curvature * np.outer(self.sd, self.sd), WIDEST**-2)
        root, weights = directions / np.sqrt(precisions), self.weights(point).numpy()
        factor, coordinates = self.pull_back(np.eye(len(weights))) @ root, -slope @ root
        return GaussianPrior.factored(weights - factor @ coordinates, factor), coordinates


@dataclass(frozen=True, eq=False)
class GaussianPrior(Prior):
    @classmethod
    def by_layer(
        cls, network: Network, variance: Literal["unit", "fan_in"], scale: float = 1.0
    ) -> "GaussianPrior":
        """Independent weights and biases, of variance scale² or scale²/fan-in."""
        return cls(scale * (np.ones(network.size) if variance == "unit" else network.fan_in**-0.5))

    @classmethod
    def factored(cls, mean: Floats, factor: Floats) -> "GaussianPrior":
        """weights = mean + factor z with z ~ N(0, I)."""
        return cls(np.ones(factor.shape[-1]), factor, mean)

    def log_density(self, z: Tensor) -> Tensor:
        return self.gaussian_part(z)

    def near(self, z: Floats) -> tuple["GaussianPrior", Floats]:
        return self, z


def normal_log_density(values: Tensor, mean: ArrayLike, sd: ArrayLike) -> Tensor:
    """Of independent normals with these means and standard deviations: (..., count) -> (...)."""
    centre, scale = values.new_tensor(mean), values.new_tensor(sd)
    return -(((values - centre) / scale).square() / 2 + scale.log() + math.log(2 * math.pi) / 2).sum(-1)
