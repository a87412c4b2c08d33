"""Distributions over functions of one input, which a prior on weights is to imitate.

Each gives its exact `moments(x)`, and `sampler(x)`, which draws (count, points) values of functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bnnexp.numerics.gaussian import Floats, Gaussian, square_root
from bnnexp.warping.covariance_functions import CovarianceFunction

FunctionSampler = Callable[[int, np.random.Generator], Floats]


def gaussian_sampler(moments: Gaussian) -> FunctionSampler:
    """Factorises once, where training draws thousands of times."""
    root = square_root(moments.covariance)
    lengths = np.linalg.norm(root, axis=0)
    root = root[:, lengths > 1e-6 * lengths[0]]
    return lambda count, rng: moments.mean + rng.standard_normal((count, root.shape[1])) @ root.T


@dataclass(frozen=True)
class GaussianProcess:
    kernel: CovarianceFunction
    mean: float = 0.0

    @property
    def name(self) -> str:
        return self.kernel.name

    def moments(self, x: Floats) -> Gaussian:
        return Gaussian(np.full(len(x), self.mean), self.kernel(x))

    def sampler(self, x: Floats) -> FunctionSampler:
        return gaussian_sampler(self.moments(x))


@dataclass(frozen=True)
class AbsoluteValues:
    """mean + scale (c |x - a| + b), with a uniform on (low, high), b on (-2, 2) and c on (1, 5)."""

    low: float
    high: float
    scale: float = 1.0
    mean: float = 0.0

    name: ClassVar[str] = "abs"
    SLOPES: ClassVar[tuple[float, float]] = (1.0, 5.0)
    OFFSETS: ClassVar[tuple[float, float]] = (-2.0, 2.0)

    def moments(self, x: Floats) -> Gaussian:
        """The average over the kink is by the midpoint rule, which is right to about seven digits."""
        kinks = np.linspace(self.low, self.high, 8193)[1::2]
        distances = np.abs(x - kinks[:, None])
        slope, slope_variance = np.mean(self.SLOPES), np.ptp(self.SLOPES) ** 2 / 12
        mean = slope * distances.mean(axis=0)
        products = (slope**2 + slope_variance) * distances.T @ distances / len(kinks)
        covariance = products - np.outer(mean, mean) + np.ptp(self.OFFSETS) ** 2 / 12
        return Gaussian(self.mean + self.scale * mean, self.scale**2 * covariance)

    def sampler(self, x: Floats) -> FunctionSampler:
        def sample(count: int, rng: np.random.Generator) -> Floats:
            ranges = (self.low, self.high), self.OFFSETS, self.SLOPES
            a, b, c = (rng.uniform(low, high, (count, 1)) for low, high in ranges)
            return self.mean + self.scale * (c * np.abs(x - a) + b)

        return sample


@dataclass(frozen=True, eq=False)
class Curves:
    """Equally likely examples (curves, points) on an increasing grid, joined by straight lines."""

    x: Floats
    values: Floats

    name: ClassVar[str] = "curves"

    def at(self, x: Floats) -> Floats:
        return np.stack([np.interp(x, self.x, curve) for curve in self.values])

    def moments(self, x: Floats) -> Gaussian:
        return Gaussian.fit(self.at(x))

    def sampler(self, x: Floats) -> FunctionSampler:
        """Every curve comes as often as any other, give or take one, so large samples add no noise."""
        values = self.at(x)
        return lambda count, rng: values[np.resize(rng.permutation(len(values)), count)]


@dataclass(frozen=True)
class Examples:
    """What a prior records of the curves that it was fitted to: a saved prior does not carry the data."""

    curves: int

    name: ClassVar[str] = "curves"


Process = GaussianProcess | AbsoluteValues | Curves
ProcessRecord = GaussianProcess | AbsoluteValues | Examples


def record(target: Process) -> ProcessRecord:
    return Examples(len(target.values)) if isinstance(target, Curves) else target
