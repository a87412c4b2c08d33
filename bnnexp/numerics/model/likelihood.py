"""A likelihood is one class for each kind: its log density, its predictive distribution and its curvature."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtr
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.quantiles import mixture_quantile

Prediction = dict[str, Floats]

# The prior on the logarithm of a learned noise, for values of about unit variance.
LOG_NOISE_MEAN = -1.0
LOG_NOISE_SD = 1.5


class Likelihood(ABC):
    """How an observation depends on a network's outputs. A subclass is a frozen dataclass.

    Every method takes `outputs` (..., rows, outputs), and the likelihood's own `parameters` (..., size).
    """

    # Of its own parameters, which are inferred with the weights, under independent normal priors.
    prior_means: ClassVar[tuple[float, ...]] = ()
    prior_sds: ClassVar[tuple[float, ...]] = ()

    @property
    def size(self) -> int:
        return len(self.prior_means)

    @property
    def outputs(self) -> int:
        """That it takes from the network for each row."""
        return 1

    @abstractmethod
    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        """Of y (..., rows), normalised and differentiable: (..., rows)."""

    @abstractmethod
    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """F (rows, outputs, outputs) at one draw, where FᵀF is a row's Fisher information in its outputs."""

    @abstractmethod
    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> Prediction:
        """The even mixture over the draws, which are the first axis.

        It has the `mean` and `spread` (rows, classes or 1) of each probability, or of the noise-free value. A
        regression also has `sd`, which adds the noise; the `quantiles` (rows, levels), if levels are given;
        and the `quantile` (rows,) of y, if that is given.
        """

    def function(self, outputs: Tensor) -> Tensor:
        """The noise-free value (..., rows), or each class's probability (..., rows, classes)."""
        return outputs[..., 0]

    def widths(self, rows: int) -> list[float]:
        """Roughly the posterior standard deviations of its own parameters, for a chain's mass."""
        return [max(0.05, (1 + rows) ** -0.5)] * self.size

    def admits(self, y: NDArray[np.number]) -> bool:
        """Whether all of these could be observed."""
        return True

    def identified(self, outputs: Floats) -> Floats:
        """The outputs, less any part that changes no prediction, since chains need not mix in it."""
        return outputs


class Classification(Likelihood):
    """Labels are whole numbers from 0."""

    classes: int

    @abstractmethod
    def log_probabilities(self, outputs: Tensor) -> Tensor:
        """(..., rows, classes)."""

    def function(self, outputs: Tensor) -> Tensor:
        return self.log_probabilities(outputs).exp()

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        labels = y.long().expand(outputs.shape[:-1]).unsqueeze(-1)
        return self.log_probabilities(outputs).gather(-1, labels).squeeze(-1)

    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> Prediction:
        probabilities = self.function(outputs).numpy()
        return {"mean": probabilities.mean(axis=0), "spread": probabilities.std(axis=0)}

    def admits(self, y: NDArray[np.number]) -> bool:
        return bool(np.isin(y, np.arange(self.classes)).all())


@dataclass(frozen=True)
class Bernoulli(Classification):
    """The one output is the logit of the label 1."""

    classes = 2

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return functional.logsigmoid(torch.cat([-outputs, outputs], -1))

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return (outputs.sigmoid() * (-outputs).sigmoid()).sqrt().unsqueeze(-1)


@dataclass(frozen=True)
class Categorical(Classification):
    """The outputs are a logit for each class."""

    classes: int

    @property
    def outputs(self) -> int:
        return self.classes

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return outputs - outputs.logsumexp(-1, keepdim=True)

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        p = outputs.softmax(-1)
        return p.sqrt().unsqueeze(-1) * (torch.eye(self.classes) - p.unsqueeze(-2))

    def identified(self, outputs: Floats) -> Floats:
        return outputs - np.logaddexp.reduce(outputs, axis=-1, keepdims=True)


class NormalNoise(Likelihood):
    """A regression whose first output is the mean of a normal distribution."""

    @abstractmethod
    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """The logarithm of its standard deviation, which broadcasts to (..., rows)."""

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        log_noise = self.log_noise(outputs, parameters)
        z = (y - outputs[..., 0]) * (-log_noise).exp()
        return -z.square() / 2 - (log_noise + math.log(2 * math.pi) / 2)

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return (-self.log_noise(outputs, parameters)).exp().expand(len(outputs))[:, None, None]

    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> Prediction:
        values, noise = outputs[..., 0].numpy(), self.log_noise(outputs, parameters).exp().numpy()
        variance = values.var(axis=0)
        found = {
            "mean": values.mean(axis=0)[:, None],
            "spread": np.sqrt(variance)[:, None],
            "sd": np.sqrt(variance + np.mean(noise**2, axis=0))[:, None],
        }
        if len(levels):
            found["quantiles"] = np.column_stack([mixture_quantile(values, noise, level) for level in levels])
        if y is not None:
            found["quantile"] = ndtr((y - values) / noise).mean(axis=0)
        return found


@dataclass(frozen=True)
class FixedNoise(NormalNoise):
    sd: float

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return outputs.new_full((1,), math.log(self.sd))


@dataclass(frozen=True)
class LearnedNoise(NormalNoise):
    """One noise for all rows, whose logarithm is its parameter."""

    prior_means, prior_sds = (LOG_NOISE_MEAN,), (LOG_NOISE_SD,)

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return parameters


@dataclass(frozen=True)
class VaryingNoise(NormalNoise):
    """A noise for each row: the second output is its logarithm, less LOG_NOISE_MEAN."""

    @property
    def outputs(self) -> int:
        return 2

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return outputs[..., 1] + LOG_NOISE_MEAN

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        of_mean = (-self.log_noise(outputs, parameters)).exp()
        return torch.stack([of_mean, torch.full_like(of_mean, math.sqrt(2))], -1).diag_embed()
