"""Covariance functions of one input, in the forms of Rasmussen and Williams (2006), section 4.2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bnnexp.numerics.gaussian import Floats

KernelName = Literal["rbf", "periodic", "rational_quadratic", "matern", "linear", "white", "constant"]


@dataclass(frozen=True)
class CovarianceFunction:
    """`scale` is σ: a function's standard deviation or, for "linear", that of its slope."""

    name: KernelName
    scale: float = 1.0
    lengthscale: float = 2.0
    period: float = 8.0  # of "periodic", whose length scale has no unit
    alpha: float = 1.0  # of "rational_quadratic"
    nu: float = 2.5  # of "matern": 0.5, 1.5 or 2.5

    def __call__(self, x: ArrayLike) -> Floats:
        """The covariance of a function's values: (points,) -> (points, points)."""
        inputs = np.asarray(x, dtype=np.float64)
        distance = np.abs(inputs[:, None] - inputs)
        r = distance / self.lengthscale
        match self.name:
            case "rbf":
                shape = np.exp(-(r**2) / 2)
            case "periodic":
                shape = np.exp(-2 * (np.sin(np.pi * distance / self.period) / self.lengthscale) ** 2)
            case "rational_quadratic":
                shape = (1 + r**2 / (2 * self.alpha)) ** -self.alpha
            case "matern":
                s = np.sqrt(2 * self.nu) * r
                shape = {0.5: 1.0, 1.5: 1 + s, 2.5: 1 + s + s**2 / 3}[self.nu] * np.exp(-s)
            case "linear":
                shape = np.outer(inputs, inputs)
            case "white":
                shape = (distance == 0).astype(np.float64)
            case "constant":
                shape = np.ones_like(distance)
        return self.scale**2 * shape


# Its length scale has no unit, and so has a default of its own.
PERIODIC = CovarianceFunction("periodic", lengthscale=1.0)
