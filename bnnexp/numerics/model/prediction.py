"""What a posterior predicts for some rows: one type for classes, and one for values."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.scaling import Scaling

_LEVELS = (np.arange(200) + 0.5) / 200
_LEAST_SD = float(np.finfo(np.float32).tiny)  # a row that is certain to lie on a bound has none


@dataclass(frozen=True, eq=False)
class Prediction(ABC):
    """The even mixture over a posterior's draws. Whatever needs the rows' targets is NaN without them."""

    mean: Floats  # (rows, classes or 1)
    spread: Floats  # (rows, classes or 1): the standard deviation over the draws, which leaves out the noise
    nll: Floats  # (rows,): the negative log density of the target
    expected_nll: Floats  # (rows,): the same under each draw, averaged

    # The standard deviations among its fields, and the mean of each.
    deviations: ClassVar[dict[str, str]] = {"spread": "mean"}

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

    def unscaled(self, scaling: Scaling, has_probability: NDArray[np.bool_] | bool = False) -> Self:
        """In the units that `scaling` takes to the network's. A target's own probability has no units."""
        return self

    def arrays(self, prefix: str = "") -> dict[str, Floats]:
        return {prefix + name: array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], prefix: str = "") -> Self:
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))

    def take(self, rows: NDArray[Any] | int) -> Self:
        return self.from_arrays({name: array[rows] for name, array in self.arrays().items()})

    @classmethod
    def mixture(cls, parts: Sequence[Self], counts: Sequence[int] | None = None) -> Self:
        """Of the same rows under several sets of so many draws, or of as many each. None has quantiles."""
        shares = np.ones(len(parts)) / len(parts) if counts is None else np.divide(counts, sum(counts))
        each = {field.name: np.array([getattr(part, field.name) for part in parts]) for field in fields(cls)}
        mixed = {name: np.average(own, 0, shares) for name, own in each.items()}
        for name, around in cls.deviations.items():
            between = np.square(each[around] - mixed[around])
            mixed[name] = np.sqrt(np.average(np.square(each[name]) + between, 0, shares))
        return cls.from_arrays(mixed | {"nll": -special.logsumexp(-each["nll"], 0, shares[:, None])})

    @classmethod
    def joined(cls, parts: Iterable[Self], rows: int) -> Self:
        """So many rows, of one part after another.

        No part is kept: their small arrays would pin the heap between each one's large temporary ones.
        """
        arrays, start = dict[str, Floats](), 0
        for part in parts:
            arrays = arrays or {name: np.empty((rows, *own.shape[1:])) for name, own in part.arrays().items()}
            for name, own in part.arrays().items():
                arrays[name][start : start + len(own)] = own
            start += len(part.mean)
        return cls.from_arrays(arrays)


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
    centre: Floats  # (rows, 1): the mean of the noise-free value, around which `spread` is taken

    deviations: ClassVar[dict[str, str]] = {"spread": "centre", "sd": "mean"}

    @classmethod
    def normal(cls, mean: Floats, spread: Floats, sd: Floats, y: Floats | None = None) -> Self:
        """A normal distribution with these moments, each (rows, 1)."""
        unknown, normal = np.full(len(mean), np.nan), stats.norm(mean[:, 0], sd[:, 0])
        y = unknown if y is None else y
        return cls(mean, spread, -normal.logpdf(y), unknown, sd, normal.cdf(y), mean[:, :0], mean)

    def covered(self, level: float) -> Floats:
        """Whether each target lies in the central interval that holds `level` of its prediction."""
        return np.where(np.isnan(self.cdf), np.nan, np.abs(self.cdf - 0.5) <= level / 2)

    def total_variation(self, other: Self) -> Floats:
        """Of normals with the same moments: E[tanh(|log p/q|/2)] under their even mixture, over quantiles."""
        normals = [(own.mean, np.maximum(own.sd, _LEAST_SD)) for own in (self, other)]
        y = np.hstack([mean + sd * stats.norm.ppf(_LEVELS) for mean, sd in normals])
        log_p, log_q = (stats.norm.logpdf(y, *normal) for normal in normals)
        return np.tanh(np.abs(log_p - log_q) / 2).mean(axis=1)

    def columns(self, labels: Sequence[str]) -> dict[str, Floats]:
        return {"mean": self.mean[:, 0], "sd": self.sd[:, 0], "epistemic_sd": self.epistemic_sd}

    def unscaled(self, scaling: Scaling, has_probability: NDArray[np.bool_] | bool = False) -> Self:
        centre, scale = scaling.centre, scaling.scale
        log_scale = np.where(has_probability, 0.0, np.log(scale))
        return replace(
            self,
            mean=centre + scale * self.mean,
            spread=scale * self.spread,
            nll=self.nll + log_scale,
            expected_nll=self.expected_nll + log_scale,
            sd=scale * self.sd,
            centre=centre + scale * self.centre,
            quantiles=centre + scale * self.quantiles,
        )


@dataclass(frozen=True, eq=False)
class MassPrediction(ValuePrediction):
    """Of a target for which some values, such as its bounds, have a probability of their own."""

    masses: Floats  # (rows, values)

    def total_variation(self, other: ValuePrediction) -> Floats:
        """At most the probability that the two do not share on those values.

        Near a mass that is almost 1, normals of very different widths describe almost the same prediction.
        """
        shared = np.minimum(self.masses, other.masses).sum(axis=1) if isinstance(other, MassPrediction) else 0
        return np.minimum(ValuePrediction.total_variation(self, other), np.maximum(1 - shared, 0))
