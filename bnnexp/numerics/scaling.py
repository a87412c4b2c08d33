"""The change of units between a user's values and a network's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The share of the values at each end that a robust scaling draws in, and the reach of its bulk.
TRIMMED, BULK = 0.05, 3.0


@dataclass(frozen=True)
class Scaling:
    """scaled = (value − centre) / scale. Beyond a `bulk` of so many units it grows only as asinh does."""

    centre: float = 0.0
    scale: float = 1.0
    bulk: float | None = None

    @classmethod
    def fit(cls, values: NDArray[np.float64]) -> "Scaling":
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0)

    @classmethod
    def fit_robust(cls, values: NDArray[np.float64]) -> "Scaling":
        """A few wild values neither set it, nor reach the network as wild."""
        low = np.quantile(values, TRIMMED, method="higher")
        high = np.quantile(values, 1 - TRIMMED, method="lower")
        plain = cls.fit(values.clip(low, high) if low < high else values)
        return cls(plain.centre, plain.scale, BULK)

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        scaled = (values - self.centre) / self.scale
        if self.bulk is None:
            return scaled
        inner = scaled.clip(-self.bulk, self.bulk)
        return inner + np.arcsinh(scaled - inner)
