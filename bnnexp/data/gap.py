"""A regression on two clusters of inputs, with a gap between them."""

import numpy as np

from bnnexp.numerics.gaussian import Floats

CLUSTERS = ((-2.0, -1.4), (2.0, 2.8))
CLUSTER_POINTS = 20
GRID = np.arange(-48, 65) / 20
IN_GAP = (CLUSTERS[0][1] < GRID) & (CLUSTERS[1][0] > GRID)


def clusters(noise: float, rng: np.random.Generator, points: int = CLUSTER_POINTS) -> tuple[Floats, Floats]:
    """x and y of y = sin(4 (x - 4.3)) + noise, at so many evenly spaced inputs in each cluster."""
    x = np.concatenate([np.linspace(*ends, points) for ends in CLUSTERS])
    return x, rng.normal(np.sin(4 * (x - 4.3)), noise)
