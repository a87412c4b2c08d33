"""The two problems: a bimodal predictive to construct, and a regression with a gap."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bnnexp.numerics.gaussian import Floats

# The construction is judged at these inputs, with this standard deviation on its "deterministic" weights.
PROBES = (-1.0, -0.5, 0.0, 0.5, 1.0)
TIGHT_SD = 1e-3

NOISE = 0.05
CHAINS = 4
METHODS = "meanfield", "full", "nuts"
STAGES = "constructed", "trained"  # of a fit that starts from the construction
UNDERFIT_RMSE = 3 * NOISE


def components(x: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Weights, means and standard deviations of the two Gaussians of p(y | x) on [-1, 1], each (..., 2)."""
    x, side = np.asarray(x)[..., None], np.array([-1, 1])
    return 0.5 + 0.25 * side * x, 0.3 * np.sin(2 * x) + side * (0.9 + 0.3 * x), 0.2 + 0.07 * side * x


def density(y: ArrayLike, x: ArrayLike) -> Floats:
    weights, means, sds = components(x)
    z = (np.asarray(y)[..., None] - means) / sds
    return (weights * np.exp(-(z**2) / 2) / sds).sum(-1) / np.sqrt(2 * np.pi)


def cdf(y: ArrayLike, x: ArrayLike) -> Floats:
    weights, means, sds = components(x)
    return (weights * ndtr((np.asarray(y)[..., None] - means) / sds)).sum(-1)


def quantile(probability: Floats, x: ArrayLike) -> Floats:
    """The inverse of `cdf`, by bisection of (-4, 4)."""
    y = np.zeros_like(probability)
    for half in 2.0 ** np.arange(1, -24, -1):
        y += np.where(cdf(y, x) < probability, half, -half)
    return y
