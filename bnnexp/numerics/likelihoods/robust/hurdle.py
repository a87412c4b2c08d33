"""The likelihood for a target that often has one exact value, as a rainfall or an insurance claim has 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.likelihoods.robust.student import StudentNoise
from bnnexp.numerics.model.likelihood import Moments, WithMasses
from bnnexp.numerics.model.link import ATOM
from bnnexp.numerics.model.quantiles import mixture_below

# Of the rows, for a value other than a least one of 0. Heavy tails would take all other rows for outliers.
DOMINANT = 0.5
LEAST_TAIL = 1e-6


@dataclass(frozen=True)
class Hurdle(WithMasses, StudentNoise):
    """The third output is the logit that the value is not the `common` one, and so follows the Student's t.

    At the common value, the log density is the logarithm of its probability.
    """

    name = "hurdle"
    common: float = 0.0

    @classmethod
    def fit(cls, y: Floats, nonnegative: bool = False) -> StudentNoise:
        """A hurdle only if 0 is both common and the least value, or if one value fills half of the rows."""
        values, counts = np.unique(y, return_counts=True)
        zero = bool(values[0] == 0 and counts[0] > max(1, ATOM * len(y)))
        if len(values) < 2 or not (zero or counts.max() >= DOMINANT * len(y)):
            return StudentNoise.fit(y, nonnegative)
        common = values[counts.argmax()] if counts.max() >= DOMINANT * len(y) else 0.0
        others = StudentNoise.fit(y[y != common], nonnegative or zero)
        return cls(others.floor, others.link, float(common))

    @property
    def outputs(self) -> int:
        return 3

    def has_probability(self, y: Tensor) -> Tensor:
        return y == self.common

    def admits(self, y: NDArray[np.number]) -> bool:
        return super().admits(y[y != self.common])

    def function(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return self.common + outputs[..., 2].sigmoid() * (super().function(outputs, parameters) - self.common)

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        common, logit = self.has_probability(y), outputs[..., 2]
        # Any value of finite density, for the rows that do not use it.
        usual = self.link.value(y.new_zeros(()))
        others = super().log_density(outputs, parameters, torch.where(common, usual, y))
        return torch.where(common, functional.logsigmoid(-logit), functional.logsigmoid(logit) + others)

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        chance, own = outputs[:, 2:].sigmoid(), super().fisher_root(outputs, parameters).diagonal(0, -2, -1)
        return (chance.sqrt() * torch.hstack([own, (1 - chance).sqrt()])).diag_embed()

    def _chance(self, outputs: Tensor) -> Floats:
        """That a row has another value than the common one, (rows,)."""
        return outputs[..., 2].sigmoid().mean(0).numpy()

    def masses(self, outputs: Tensor, parameters: Tensor) -> Floats:
        return 1 - self._chance(outputs)[:, None]

    def moments(self, outputs: Tensor, parameters: Tensor) -> Moments:
        """But for the spread, a draw's chance and its Student's t are taken as independent."""
        others, chance = super().moments(outputs, parameters), self._chance(outputs)
        offset = others.mean - self.common
        spread, centre = torch.std_mean(self.function(outputs, parameters), 0, correction=0)
        sd = np.sqrt(chance * others.sd**2 + chance * (1 - chance) * offset**2)
        return Moments(self.common + chance * offset, spread.numpy(), sd, centre.numpy())

    def cdf(self, outputs: Tensor, parameters: Tensor, y: Floats) -> Floats:
        chance, passed = self._chance(outputs), np.heaviside(y - self.common, 0.5)
        return chance * super().cdf(outputs, parameters, y) + (1 - chance) * passed

    def quantiles(self, outputs: Tensor, parameters: Tensor, levels: Sequence[float | Floats]) -> Floats:
        centres, noise, freedom = self.components(outputs, parameters)
        chance, latent = self._chance(outputs)[:, None], self.link.latent(torch.tensor(self.common))[0].item()
        under = chance * mixture_below(centres, noise, latent, freedom)[:, None]
        lower, upper = np.array(levels) < under, np.array(levels) > under + 1 - chance
        own = (np.array(levels) - upper * (1 - chance)) / chance.clip(min=LEAST_TAIL)
        own = np.where(lower | upper, own.clip(LEAST_TAIL, 1 - LEAST_TAIL), 0.5)
        return np.where(lower | upper, super().quantiles(outputs, parameters, list(own.T)), self.common)
