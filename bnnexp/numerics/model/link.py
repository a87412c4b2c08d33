"""The scale on which a target's noise is added: its own, or one like a logarithm."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.scaling import Scaling, rounded

SKEWED = 1.0
# Of a logarithm's variance, the most that a linear fit leaves if the target grows exponentially.
UNEXPLAINED = 0.02
# A value that so great a share of the rows have exactly, as a rainfall has 0, is no accident of rounding.
ATOM = 0.05
# In units of the latent values' spread. A network could otherwise shrink the noise without end around it.
ATOM_FLOOR = 0.02


def resolution(y: Floats) -> float:
    """The least step between two values."""
    steps = np.diff(np.unique(y))
    return float(steps.min()) if len(steps) else 0.0


def is_exponential(x: NDArray[np.floating], y: Floats) -> bool:
    """Whether a linear function of x explains nearly all of y's logarithm, and far less of y."""
    if y.min() <= 0 or y.max() < 2 * y.min() or len(y) < 4 * (x.shape[1] + 1):
        return False
    design, both = np.column_stack([x, np.ones(len(y))]), np.column_stack([np.log(y), y])
    of_log, of_y = (both - design @ np.linalg.lstsq(design, both)[0]).var(axis=0) / both.var(axis=0)
    return bool(of_log < min(UNEXPLAINED, of_y / 3))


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
    def shaped_for(cls, y: Floats) -> "Link":
        """Log-like for a positive target whose bulk is skewed, and never negative then."""
        bulk = y.clip(*np.quantile(y, [0.01, 0.99], method="nearest"))
        if y.min() >= 0 and np.ptp(bulk) and stats.skew(bulk) > SKEWED:
            return cls(knee=rounded(bulk.max()), shift=resolution(y) / 2, nonnegative=True)
        return cls()

    def standardising(self, y: Floats) -> "Link":
        scaling = Scaling.fit_robust(self.latent(torch.tensor(y))[0].numpy())
        return replace(self, centre=scaling.centre, scale=scaling.scale)

    @classmethod
    def fit(cls, y: Floats, nonnegative: bool = False) -> "Link":
        link = cls.shaped_for(y)
        return replace(link, nonnegative=nonnegative or link.nonnegative).standardising(y)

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


def noise_floor(link: Link, y: Floats, least: float, steps: float) -> float:
    """On the latent scale: so many steps of the values' resolution, and more around a common value."""
    slope, counts = link.latent(torch.tensor(y))[1].median().exp().item(), np.unique(y, return_counts=True)[1]
    least = ATOM_FLOOR if counts.max() > max(2, ATOM * len(y)) else least
    return float(np.clip(slope * resolution(y) * steps, least, 0.5))
