"""A prior is a density over coordinates z, which are inferred, and an affine map from z to the weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln
from torch import Tensor

from bnnexp.numerics.gaussian import Floats, principal_axes
from bnnexp.numerics.model.network import Network

# Where a density is flat or curves upwards, a Gaussian that matches it is so many times as wide as its `sd`.
WIDEST = 10.0
# Of a learned variance's scaled inverse chi-squared prior: as informative as so many weights.
SCALE_FREEDOM = 1


@dataclass(frozen=True, eq=False)
class Prior(ABC):
    """Without a `factor` the coordinates are the weights. With one, weights = shift + factor z.

    N(0, diag(sd²)) is its Gaussian part, which should be about as wide as the density itself. Chains take
    their mass from it, and variational inference has its KL to it in closed form.
    """

    sd: Floats  # (coordinates,)
    factor: Floats | None = None  # (weights, coordinates), or (weights,) if it is diagonal
    shift: Floats | float = 0.0
    # With a factor, the log density of weights, which the few coordinates may only nearly fill.
    of_weights: Callable[[Tensor], Tensor] | None = field(default=None, compare=False)

    is_mixture: ClassVar[bool] = False  # whose components only exact chains can weigh

    @property
    def size(self) -> int:
        return len(self.sd)

    @abstractmethod
    def log_density(self, z: Tensor) -> Tensor:
        """Normalised and differentiable: (..., coordinates) -> (...)."""

    def draws(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """Of the coordinates, from as many draws (draws, coordinates) of the Gaussian part."""
        raise TypeError(f"a {type(self).__name__} cannot be drawn from")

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

    def draws(self, normals: Floats, rng: np.random.Generator) -> Floats:
        return normals

    def near(self, z: Floats) -> tuple["GaussianPrior", Floats]:
        return self, z


@dataclass(frozen=True, eq=False)
class LearnedScales(Prior):
    """Each group of weights is normal, with its `sd` times a scale that the data choose (Neal, 1996).

    The scale is integrated out, which leaves a multivariate Student's t. So a group of n weights has the log
    density −(a + n)/2 log(a + Σ (w/sd)²), where a is SCALE_FREEDOM, and a position holds no scale.
    """

    groups: NDArray[np.int64] = field(kw_only=True)  # (weights,), numbered from 0

    @property
    def constant(self) -> float:
        """The normalising terms beyond those of the Gaussian part."""
        counts, a = np.bincount(self.groups), SCALE_FREEDOM
        return float(
            np.sum(gammaln((a + counts) / 2) - gammaln(a / 2) + (a * np.log(a) + counts * np.log(2)) / 2)
        )

    def log_density(self, z: Tensor) -> Tensor:
        counts, groups = z.new_tensor(np.bincount(self.groups)), torch.tensor(self.groups, device=z.device)
        sums = z.new_full((*z.shape[:-1], len(counts)), SCALE_FREEDOM)
        squares = sums.index_add(-1, groups, (z / z.new_tensor(self.sd)).square())
        normal = float(np.log(2 * np.pi * self.sd**2).sum()) / 2
        return self.constant - normal - ((SCALE_FREEDOM + counts) / 2 * squares.log()).sum(-1)

    def draws(self, normals: Floats, rng: np.random.Generator) -> Floats:
        precisions = rng.chisquare(SCALE_FREEDOM, (len(normals), self.groups.max() + 1)) / SCALE_FREEDOM
        return normals / np.sqrt(precisions)[:, self.groups]

    def variance_factors(self, z: Floats) -> Floats:
        """Each weight's squared scale, as these weights suggest it: (weights,)."""
        squares = np.bincount(self.groups, np.square(z / self.sd))
        return ((SCALE_FREEDOM + squares) / (SCALE_FREEDOM + np.bincount(self.groups)))[self.groups]


def normal_log_density(values: Tensor, mean: ArrayLike, sd: ArrayLike) -> Tensor:
    """Of independent normals with these means and standard deviations: (..., count) -> (...)."""
    centre, scale = values.new_tensor(mean), values.new_tensor(sd)
    return -(((values - centre) / scale).square() / 2 + scale.log() + math.log(2 * math.pi) / 2).sum(-1)
