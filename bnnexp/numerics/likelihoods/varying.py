"""A normal noise whose size differs from row to row."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, NormalNoise
from bnnexp.numerics.scaling import rounded


@dataclass(frozen=True)
class VaryingNoise(NormalNoise):
    """1/noise² = 1/free² + 1/cap², where the second output is log(free), less LOG_NOISE_MEAN."""

    name = "varying"
    cap: float | None = None

    @classmethod
    def fit(cls, y: Floats) -> "VaryingNoise":
        """No distribution within the values' range has a standard deviation of over half of it."""
        return cls(rounded(np.ptp(y) / 2) or None)

    @property
    def outputs(self) -> int:
        return 2

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        free = outputs[..., 1] + LOG_NOISE_MEAN
        if self.cap is None:
            return free
        return math.log(self.cap) + functional.logsigmoid(2 * (free - math.log(self.cap))) / 2

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        log_noise = self.log_noise(outputs, parameters)
        slope = 1 - (log_noise.exp() / self.cap).square() if self.cap else torch.ones_like(log_noise)
        return torch.stack([(-log_noise).exp(), math.sqrt(2) * slope], -1).diag_embed()


LIKELIHOODS = (VaryingNoise,)
