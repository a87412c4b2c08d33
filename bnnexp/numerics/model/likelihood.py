"""What a likelihood is, and the plain ones for classes and values. `numerics.likelihoods` has the others."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtr
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import ClassPrediction, MassPrediction, Prediction, ValuePrediction
from bnnexp.numerics.model.quantiles import mixture_quantile
from bnnexp.numerics.scaling import Scaling

# The prior on the logarithm of a learned noise, for values of about unit variance.
LOG_NOISE_MEAN = -1.0
LOG_NOISE_SD = 1.5


@dataclass(frozen=True)
class Likelihood(ABC):
    """How an observation depends on a network's outputs.

    A subclass is a frozen dataclass, and a saved model keeps its `name` and its fields. In every method,
    `outputs` are (..., rows, outputs), and the likelihood's own `parameters` are (..., size).
    """

    name: ClassVar[str]
    prediction: ClassVar[type[Prediction]]  # the type that `predictive` returns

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
        """The even mixture over the draws, which are the first axis. `levels` are those of any quantiles."""

    def losses(self, outputs: Tensor, parameters: Tensor, y: Floats | None) -> tuple[Floats, Floats]:
        """A prediction's `nll` and `expected_nll`."""
        if y is None:
            return np.full(outputs.shape[1], np.nan), np.full(outputs.shape[1], np.nan)
        each = self.log_density(outputs, parameters, torch.from_numpy(y)).numpy()
        return np.log(len(each)) - logsumexp(each, axis=0), -each.mean(axis=0)

    def named_parameters(self, parameters: Floats, scaling: Scaling) -> dict[str, Floats]:
        """Its own, as a user would read them: in the units that `scaling` takes to the network's."""
        return {f"{self.name}_{index}": parameters[..., index] for index in range(self.size)}

    def function(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """The noise-free value (..., rows), or each class's probability (..., rows, classes)."""
        return outputs[..., 0]

    def widths(self, rows: int) -> list[float]:
        """Roughly the posterior standard deviations of its own parameters, for a chain's mass."""
        return [max(0.05, (1 + rows) ** -0.5)] * self.size

    def admits(self, y: NDArray[np.number]) -> bool:
        """Whether all of these could be observed."""
        return True

    def has_probability(self, y: Tensor) -> Tensor:
        """Where `log_density` is the logarithm of a probability, which no change of units alters."""
        return torch.zeros_like(y, dtype=torch.bool)

    def blunted(self, parameters: NDArray[np.floating]) -> "Likelihood":
        """Without the detail that is too fine to change a prediction, given draws of its parameters."""
        return self

    def identified(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """The outputs, less any part that changes no prediction, since chains need not mix in it."""
        return outputs


class Classification(Likelihood):
    """Labels are whole numbers from 0."""

    prediction = ClassPrediction
    classes: int

    @abstractmethod
    def log_probabilities(self, outputs: Tensor) -> Tensor:
        """(..., rows, classes)."""

    def function(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return self.log_probabilities(outputs).exp()

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        labels = y.long().expand(outputs.shape[:-1]).unsqueeze(-1)
        return self.log_probabilities(outputs).gather(-1, labels).squeeze(-1)

    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> ClassPrediction:
        each = self.function(outputs, parameters).numpy()
        return ClassPrediction(each.mean(axis=0), each.std(axis=0), *self.losses(outputs, parameters, y))

    def admits(self, y: NDArray[np.number]) -> bool:
        return bool(np.isin(y, np.arange(self.classes)).all())


@dataclass(frozen=True)
class Bernoulli(Classification):
    """The one output is the logit of the label 1."""

    name = "bernoulli"
    classes = 2

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return functional.logsigmoid(torch.cat([-outputs, outputs], -1))

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return (outputs.sigmoid() * (-outputs).sigmoid()).sqrt().unsqueeze(-1)


@dataclass(frozen=True)
class Categorical(Classification):
    """The outputs are a logit for each class."""

    name = "categorical"
    classes: int

    @property
    def outputs(self) -> int:
        return self.classes

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return outputs - outputs.logsumexp(-1, keepdim=True)

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        p = outputs.softmax(-1)
        return p.sqrt().unsqueeze(-1) * (torch.eye(self.classes) - p.unsqueeze(-2))

    def identified(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return torch.from_numpy(
            outputs.numpy() - np.logaddexp.reduce(outputs.numpy(), axis=-1, keepdims=True)
        )


class Moments(NamedTuple):
    """Of the mixture over the draws, each (rows,)."""

    mean: Floats
    spread: Floats  # of the noise-free value
    sd: Floats  # noise included
    centre: Floats | None = None  # the mean of the noise-free value, if the noise moves `mean` from it


class Regression(Likelihood):
    """For one numeric target. In `moments`, `cdf` and `quantiles` the draws are the first axis."""

    prediction: ClassVar[type[ValuePrediction]] = ValuePrediction

    @classmethod
    def scaling(cls, standard: Scaling) -> Scaling:
        """The target's encoding, from the one that would standardise it."""
        return standard

    @classmethod
    def fit(cls, y: Floats) -> "Regression":
        """With any settings that it takes from the encoded training targets."""
        return cls()

    @abstractmethod
    def moments(self, outputs: Tensor, parameters: Tensor) -> Moments: ...

    @abstractmethod
    def cdf(self, outputs: Tensor, parameters: Tensor, y: Floats) -> Floats:
        """The mixture's probability below y, and half of any that lies on it: (rows,)."""

    @abstractmethod
    def quantiles(self, outputs: Tensor, parameters: Tensor, levels: Sequence[float]) -> Floats:
        """Of the mixture, (rows, levels)."""

    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> ValuePrediction:
        found = self.moments(outputs, parameters)
        mean, spread, sd = (moment[:, None] for moment in (found.mean, found.spread, found.sd))
        centre = mean if found.centre is None else found.centre[:, None]
        cdf = np.full(len(mean), np.nan) if y is None else self.cdf(outputs, parameters, y)
        quantiles = self.quantiles(outputs, parameters, levels) if len(levels) else mean[:, :0]
        return ValuePrediction(mean, spread, *self.losses(outputs, parameters, y), sd, cdf, quantiles, centre)


class WithMasses(Regression):
    """A regression in which some values have a probability of their own."""

    prediction = MassPrediction

    @abstractmethod
    def masses(self, outputs: Tensor, parameters: Tensor) -> Floats:
        """The mixture's probability of each such value, (rows, values)."""

    def predictive(
        self, outputs: Tensor, parameters: Tensor, y: Floats | None, levels: Sequence[float]
    ) -> MassPrediction:
        plain = super().predictive(outputs, parameters, y, levels)
        return MassPrediction(**plain.arrays(), masses=self.masses(outputs, parameters))


class NormalNoise(Regression):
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

    def _normals(self, outputs: Tensor, parameters: Tensor) -> tuple[Floats, Floats]:
        return outputs[..., 0].numpy(), self.log_noise(outputs, parameters).exp().numpy()

    def moments(self, outputs: Tensor, parameters: Tensor) -> Moments:
        values, noise = self._normals(outputs, parameters)
        variance = values.var(axis=0)
        return Moments(values.mean(axis=0), np.sqrt(variance), np.sqrt(variance + np.mean(noise**2, axis=0)))

    def cdf(self, outputs: Tensor, parameters: Tensor, y: Floats) -> Floats:
        values, noise = self._normals(outputs, parameters)
        return ndtr((y - values) / noise).mean(axis=0)

    def quantiles(self, outputs: Tensor, parameters: Tensor, levels: Sequence[float]) -> Floats:
        values, noise = self._normals(outputs, parameters)
        return np.column_stack([mixture_quantile(values, noise, level) for level in levels])


@dataclass(frozen=True)
class FixedNoise(NormalNoise):
    name = "fixed_noise"
    sd: float

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return outputs.new_full((1,), math.log(self.sd))


@dataclass(frozen=True)
class LearnedNoise(NormalNoise):
    """One noise for all rows, whose logarithm is its parameter."""

    name = "learned_noise"
    prior_means, prior_sds = (LOG_NOISE_MEAN,), (LOG_NOISE_SD,)

    def log_noise(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return parameters

    def named_parameters(self, parameters: Floats, scaling: Scaling) -> dict[str, Floats]:
        return {"noise": scaling.scale * np.exp(parameters[..., 0])}


PLAIN_LIKELIHOODS: tuple[type[Likelihood], ...] = (Bernoulli, Categorical, FixedNoise, LearnedNoise)
