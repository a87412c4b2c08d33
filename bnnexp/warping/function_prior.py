"""A prior on weights that was fitted to a distribution over functions, as `load_prior` returns it."""

from dataclasses import dataclass
from typing import overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bnnexp.numerics.gaussian import Floats
from bnnexp.warping.primary import Primary, PrimaryModule, warn_outside
from bnnexp.warping.processes import ProcessRecord
from bnnexp.warping.weight_mixture import WeightMixture


@dataclass(frozen=True, eq=False)
class FunctionPrior:
    """A distribution over the weights of a network, whose functions imitate `target` on `interval`."""

    name: str  # "diagonal", "full", ...
    target: ProcessRecord
    interval: tuple[float, float]
    primary: Primary
    density: WeightMixture

    def __repr__(self) -> str:
        architecture = self.primary.architecture
        network = f"{architecture.activation} network {architecture.sizes}"
        return f"<{self.name} prior of a {network} for {self.target} on {list(self.interval)}>"

    @property
    def mean(self) -> Floats:
        """The mean weights, (size,)."""
        return self.density.mean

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
