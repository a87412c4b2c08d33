"""A normal noise whose size differs from row to row."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, NormalNoise


@dataclass(frozen=True)
class VaryingNoise(NormalNoise):
    """The second output is the noise's logarithm, less LOG_NOISE_MEAN."""

    name = "varying"

    @property
    def outputs(self) -> int:
        return 2

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return outputs[..., 1] + LOG_NOISE_MEAN

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        of_mean = (-self.log_noise(outputs, parameters)).exp()
        return torch.stack([of_mean, torch.full_like(of_mean, math.sqrt(2))], -1).diag_embed()


LIKELIHOODS = (VaryingNoise,)
