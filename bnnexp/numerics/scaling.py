"""The change of units between a user's values and a network's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaling:
    """scaled = (value − centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, values: NDArray[np.float64]) -> "Scaling":
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0)

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (values - self.centre) / self.scale
