"""The one form that every prior takes: a mixture of Gaussians with low-rank plus diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property
from typing import overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.distributions import LowRankMultivariateNormal

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import WeightPrior
from bnnexp.numerics.priors.primary import Primary, PrimaryModule, warn_outside
from bnnexp.numerics.targets import TargetRecord


@dataclass(frozen=True, eq=False)
class Density:
    """With probability `shares[k]`, w = means[k] + factors[k] z + sd · e, for standard normal z and e.

    A diagonal Gaussian has rank 0. At any other rank `sd` is a small floor, without which the weights
    would lie in a subspace and have no density.
    """

    shares: Floats  # (components,)
    means: Floats  # (components, size)
    factors: Floats  # (components, size, rank)
    sd: Floats  # (size,)

    @classmethod
    def gaussian(cls, mean: Floats, sd: Floats | float, factor: Floats | None = None) -> "Density":
        columns = np.zeros((len(mean), 0)) if factor is None else factor
        return cls(np.ones(1), mean[None], columns[None], np.full(len(mean), sd))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        weights = rng.standard_normal((count, len(self.sd))) * self.sd
        members = rng.choice(len(self.shares), count, p=self.shares)
        for index, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            chosen = members == index
            weights[chosen] += mean + rng.standard_normal((chosen.sum(), factor.shape[1])) @ factor.T
        return weights

    @cached_property
    def _components(self) -> LowRankMultivariateNormal:
        # A column of zeros changes nothing, and lets rank 0 through.
        factors = np.pad(self.factors, ((0, 0), (0, 0), (0, 1)))
        means, columns, variances = (torch.tensor(array) for array in (self.means, factors, self.sd**2))
        # Unvalidated, so that a sampler sees a NaN as a divergence and not as an exception.
        return LowRankMultivariateNormal(means, columns, variances, validate_args=False)

    def log_prob(self, weights: Tensor) -> Tensor:
        """(..., size) -> (...), in double precision: Woodbury's identity subtracts terms of order 1/sd²."""
        each = self._components.log_prob(weights.cpu().double().unsqueeze(-2))
        return torch.logsumexp(each + torch.as_tensor(np.log(self.shares)), dim=-1).to(weights.device)


@dataclass(frozen=True, eq=False)
class Prior:
    """A distribution over the weights of a network, whose functions imitate `target` on `interval`."""

    name: str  # "diagonal", "full", ...
    target: TargetRecord
    interval: tuple[float, float]
    primary: Primary
    density: Density

    def __repr__(self) -> str:
        architecture = self.primary.architecture
        network = f"{architecture.activation} network {architecture.sizes}"
        return f"<{self.name} prior of a {network} for {self.target} on {list(self.interval)}>"

    @property
    def mean(self) -> Floats:
        """The mean weights, (size,)."""
        return self.density.shares @ self.density.means

    @property
    def factor(self) -> Floats:
        """A of w = mean + A z with z ~ N(0, I): (size, rank), or (size, size) for a diagonal prior.

        It leaves out the floor, which holds about a thousandth of the functions' variance.
        """
        if len(self.density.shares) > 1:
            raise ValueError("a mixture is not of the form mean + A z; use log_prob, or the low_rank prior")
        factor = self.density.factors[0]
        return factor.copy() if factor.size else np.diag(self.density.sd)

    def sample(self, n: int, seed: int = 0) -> Floats:
        """Weights, (n, size)."""
        return self.density.sample(n, np.random.default_rng(seed))

    def functions(self, x: ArrayLike, n: int, seed: int = 0) -> Floats:
        """The values at x, (points,) or (points, 1), of the networks `sample(n, seed)`: (n, points)."""
        points = np.asarray(x.detach().cpu() if isinstance(x, Tensor) else x).astype(np.float64)
        if points.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"the network has one input, so x is (points,) or (points, 1), not {points.shape}"
            )
        warn_outside(self.interval, points)
        return self.primary(self.sample(n, seed), points.ravel())

    @overload
    def log_prob(self, weights: Tensor) -> Tensor: ...
    @overload
    def log_prob(self, weights: Floats) -> Floats: ...
    def log_prob(self, weights: Tensor | Floats) -> Tensor | Floats:
        """The normalised log density, (..., size) -> (...): a differentiable tensor, or an array for one."""
        flat = weights if isinstance(weights, Tensor) else torch.tensor(np.asarray(weights))
        if flat.shape[-1:] != self.density.sd.shape:
            raise ValueError(f"the network has {len(self.density.sd)} weights, and got {tuple(flat.shape)}")
        values = self.density.log_prob(flat)
        return values if isinstance(weights, Tensor) else values.numpy()[()]

    def network(self) -> PrimaryModule:
        """A torch module that starts at the mean weights."""
        return PrimaryModule(self.primary, self.mean, self.interval)


def as_weight_prior(prior: Prior) -> WeightPrior:
    """A Gaussian prior as a `Model` takes it."""
    return WeightPrior.factored(prior.mean, prior.factor if prior.density.factors.size else prior.density.sd)
