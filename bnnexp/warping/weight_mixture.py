"""The form of every prior that `warping` fits: a mixture of Gaussians of low rank plus a diagonal."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.distributions import LowRankMultivariateNormal

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prior import GaussianPrior, Prior


@dataclass(frozen=True, eq=False)
class WeightMixture:
    """With probability `shares[k]`, w = means[k] + factors[k] z + sd · e, for standard normal z and e.

    A diagonal Gaussian has rank 0. At any other rank `sd` is a small floor, without which the weights
    would lie in a subspace and have no density.
    """

    shares: Floats  # (components,)
    means: Floats  # (components, size)
    factors: Floats  # (components, size, rank)
    sd: Floats  # (size,)

    @classmethod
    def gaussian(cls, mean: Floats, sd: Floats | float, factor: Floats | None = None) -> "WeightMixture":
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

    @property
    def mean(self) -> Floats:
        return self.shares @ self.means

    def as_prior(self) -> Prior:
        """As a `Model` takes it. It leaves out the floor's own directions, and so has few coordinates."""
        if len(self.shares) == 1:
            factor = self.factors[0] if self.factors.size else self.sd
            return replace(GaussianPrior.factored(self.mean, factor), of_weights=self.log_prob)
        offsets = self.means - self.mean
        columns = np.hstack(list(np.dstack([self.factors, offsets]) * np.sqrt(self.shares)[:, None, None]))
        directions, lengths, _ = np.linalg.svd(columns, full_matrices=False)
        factor = (directions * lengths)[:, lengths > 1e-6 * lengths[0]]
        inverse = np.linalg.pinv(factor)
        floor = np.linalg.norm(inverse * self.sd, axis=1)
        within = WeightMixture(self.shares, offsets @ inverse.T, inverse @ self.factors, floor)
        return MixturePrior(np.hypot(1, floor), factor, self.mean, self.log_prob, mixture=within)


ARRAYS = tuple(part.name for part in fields(WeightMixture))  # as a unit or a file stores them


@dataclass(frozen=True, eq=False)
class MixturePrior(Prior):
    """Its coordinates span the directions that the components share, and whiten their joint covariance."""

    mixture: WeightMixture = field(kw_only=True)  # over the coordinates

    is_mixture = True

    def log_density(self, z: Tensor) -> Tensor:
        return self.mixture.log_prob(z).to(z.dtype)

    def draws(self, normals: Floats, rng: np.random.Generator) -> Floats:
        return self.mixture.sample(len(normals), rng)
