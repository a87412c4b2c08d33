"""The scale on which a target's noise is added: its own, or one like a logarithm."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.scaling import Scaling

SKEWED = 1.0


def resolution(y: Floats) -> float:
    """The least step between two values."""
    steps = np.diff(np.unique(y))
    return float(steps.min()) if len(steps) else 0.0


@dataclass(frozen=True)
class Link:
    """y = knee × softplus(centre + scale × latent) − shift; without a knee, centre + scale × latent.

    Softplus is exponential below the knee and linear above it. So the latent value is like y's logarithm
    among the data, yet heavy tails leave y a mean and a variance, which they would not leave an exponential.
    """

    centre: float = 0.0
    scale: float = 1.0
    knee: float = 0.0
    shift: float = 0.0
    nonnegative: bool = False  # whether a prediction below 0 is one of 0

    @classmethod
    def fit(cls, y: Floats, nonnegative: bool = False) -> "Link":
        """Log-like for a positive target whose bulk is skewed, and never negative then."""
        link, bulk = cls(nonnegative=nonnegative), y.clip(*np.quantile(y, [0.01, 0.99], method="nearest"))
        if y.min() >= 0 and np.ptp(bulk) and stats.skew(bulk) > SKEWED:
            link = cls(knee=float(bulk.max()), shift=resolution(y) / 2, nonnegative=True)
        scaling = Scaling.fit_robust(link.latent(torch.tensor(y))[0].numpy())
        return replace(link, centre=scaling.centre, scale=scaling.scale)

    @property
    def linear(self) -> bool:
        return not (self.knee or self.nonnegative)

    def latent(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """And the logarithm of its slope, which is −∞ where y cannot occur."""
        if not self.knee:
            return (y - self.centre) / self.scale, torch.full_like(y, -np.log(self.scale))
        ratio = (y + self.shift) / self.knee
        log_share = (-(-ratio.clamp(min=1e-30)).expm1()).log()
        log_slope = torch.where(ratio > 0, -log_share - np.log(self.scale * self.knee), -np.inf)
        return (ratio + log_share - self.centre) / self.scale, log_slope

    def value(self, latent: Tensor) -> Tensor:
        y = self.centre + self.scale * latent
        y = self.knee * functional.softplus(y) - self.shift if self.knee else y
        return y.clamp(min=0) if self.nonnegative else y
