"""The change of units between a user's values and a network's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The share of the values at each end that a robust scaling draws in, and the reach of its bulk.
TRIMMED, BULK = 0.05, 3.0


def rounded(value: float) -> float:
    """To two digits, for a setting that would otherwise be a training row's own value."""
    return float(f"{value:.2g}")


def rounded_range(values: NDArray[np.float64]) -> tuple[float, float]:
    """Widened to round numbers by up to a tenth at each end, so that it tells no row's own value."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, high
    power = 10.0 ** math.floor(math.log10(high - low) - 1)
    step = power * max(factor for factor in (0.5, 1, 2, 5) if factor * power <= (high - low) / 10)
    return math.floor(low / step) * step, math.ceil(high / step) * step


@dataclass(frozen=True)
class Scaling:
    """scaled = (value − centre) / scale. Beyond a `bulk` of so many units it grows only as asinh does.

    Outside the `span` of the training values it goes straight on, so that a far value is far for the network.
    """

    centre: float = 0.0
    scale: float = 1.0
    bulk: float | None = None
    span: tuple[float, float] | None = None

    @classmethod
    def fit(cls, values: NDArray[np.float64]) -> "Scaling":
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0)

    @classmethod
    def fit_robust(cls, values: NDArray[np.float64]) -> "Scaling":
        """A few wild values neither set it, nor reach the network as wild."""
        low = np.quantile(values, TRIMMED, method="higher")
        high = np.quantile(values, 1 - TRIMMED, method="lower")
        plain = cls.fit(values.clip(low, high) if low < high else values)
        return cls(plain.centre, plain.scale, BULK, rounded_range(values))

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        scaled = (values - self.centre) / self.scale
        if self.bulk is None:
            return scaled
        seen = (values.clip(*self.span) - self.centre) / self.scale if self.span else scaled
        inner = seen.clip(-self.bulk, self.bulk)
        return inner + np.arcsinh(seen - inner) + (scaled - seen) / np.hypot(1, seen - inner)
