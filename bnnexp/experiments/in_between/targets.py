"""The two problems: a bimodal predictive to construct, and a regression with a gap."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.seeds import seed_from

# The construction is judged at these inputs, with this standard deviation on its "deterministic" weights.
PROBES = (-1.0, -0.5, 0.0, 0.5, 1.0)
TIGHT_SD = 1e-3

CLUSTERS = ((-2.0, -1.4), (2.0, 2.8))
CLUSTER_POINTS = 20
NOISE = 0.05
GRID = np.arange(-48, 65) / 20
IN_GAP = (CLUSTERS[0][1] < GRID) & (CLUSTERS[1][0] > GRID)

CHAINS = 4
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


def clusters(seed: int) -> tuple[Floats, Floats]:
    """x and y, both (points,), of y = sin(4 (x - 4.3)) + noise at evenly spaced inputs."""
    x = np.concatenate([np.linspace(*ends, CLUSTER_POINTS) for ends in CLUSTERS])
    return x, np.random.default_rng(seed_from(seed, "clusters")).normal(np.sin(4 * (x - 4.3)), NOISE)
