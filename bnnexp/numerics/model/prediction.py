"""What a posterior predicts for some rows: one type for classes, and one for values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.scaling import Scaling

_LEVELS = (np.arange(200) + 0.5) / 200


@dataclass(frozen=True, eq=False)
class Prediction(ABC):
    """The even mixture over a posterior's draws. Whatever needs the rows' targets is NaN without them."""

    mean: Floats  # (rows, classes or 1)
    spread: Floats  # (rows, classes or 1): the standard deviation over the draws, which leaves out the noise
    nll: Floats  # (rows,): the negative log density of the target
    expected_nll: Floats  # (rows,): the same under each draw, averaged

    @property
    def epistemic_sd(self) -> Floats:
        """One number a row: the root mean square of the spread over the classes."""
        return np.sqrt(np.mean(self.spread**2, axis=1))

    @abstractmethod
    def total_variation(self, other: Self) -> Floats:
        """The share of probability that two predictions of a row place differently, (rows,)."""

    @abstractmethod
    def columns(self, labels: Sequence[str]) -> dict[str, Floats]:
        """As every table of predictions has them."""

    def unscaled(self, scaling: Scaling) -> Self:
        """In the units that `scaling` takes to the network's."""
        return self

    def arrays(self, prefix: str = "") -> dict[str, Floats]:
        return {prefix + name: array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], prefix: str = "") -> Self:
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))

    def take(self, rows: NDArray[Any]) -> Self:
        return self.from_arrays({name: array[rows] for name, array in self.arrays().items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one part after those of another."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class ClassPrediction(Prediction):
    """`mean` and `spread` are of each class's probability."""

    @classmethod
    def stated(cls, probabilities: Floats, spread: Floats, y: Floats) -> Self:
        """From these moments alone, with no draws behind them."""
        unknown = np.full(len(probabilities), np.nan)
        with np.errstate(divide="ignore"):
            return cls(
                probabilities, spread, -np.log(probabilities[np.arange(len(y)), y.astype(int)]), unknown
            )

    def total_variation(self, other: Self) -> Floats:
        return np.abs(self.mean - other.mean).sum(axis=1) / 2

    def columns(self, labels: Sequence[str]) -> dict[str, Floats]:
        each = {f"p_{label}": p for label, p in zip(labels, self.mean.T, strict=True)}
        return each | {"epistemic_sd": self.epistemic_sd}


@dataclass(frozen=True, eq=False)
class ValuePrediction(Prediction):
    sd: Floats  # (rows, 1), noise included
    cdf: Floats  # (rows,): the probability below the target, and half of any that lies on it
    quantiles: Floats  # (rows, levels), at the levels that were asked for

    @classmethod
    def normal(cls, mean: Floats, spread: Floats, sd: Floats, y: Floats | None = None) -> Self:
        """A normal distribution with these moments, each (rows, 1)."""
        unknown, normal = np.full(len(mean), np.nan), stats.norm(mean[:, 0], sd[:, 0])
        y = unknown if y is None else y
        return cls(mean, spread, -normal.logpdf(y), unknown, sd, normal.cdf(y), mean[:, :0])

    def covered(self, level: float) -> Floats:
        """Whether each target lies in the central interval that holds `level` of its prediction."""
        return np.where(np.isnan(self.cdf), np.nan, np.abs(self.cdf - 0.5) <= level / 2)

    def total_variation(self, other: Self) -> Floats:
        """Of normals with the same moments: E[tanh(|log p/q|/2)] under their even mixture, over quantiles."""
        y = np.hstack([own.mean + own.sd * stats.norm.ppf(_LEVELS) for own in (self, other)])
        log_ratio = stats.norm.logpdf(y, self.mean, self.sd) - stats.norm.logpdf(y, other.mean, other.sd)
        return np.tanh(np.abs(log_ratio) / 2).mean(axis=1)

    def columns(self, labels: Sequence[str]) -> dict[str, Floats]:
        return {"mean": self.mean[:, 0], "sd": self.sd[:, 0], "epistemic_sd": self.epistemic_sd}

    def unscaled(self, scaling: Scaling) -> Self:
        centre, scale = scaling.centre, scaling.scale
        return replace(
            self,
            mean=centre + scale * self.mean,
            spread=scale * self.spread,
            nll=self.nll + np.log(scale),
            expected_nll=self.expected_nll + np.log(scale),
            sd=scale * self.sd,
            quantiles=centre + scale * self.quantiles,
        )
