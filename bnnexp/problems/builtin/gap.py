"""A regression on two clusters of inputs. Away from the data is the gap between them."""

import math

import numpy as np

from bnnexp.problems.generated import XY, dataset, generated, of_any_size
from bnnexp.problems.problem import Split, Standard

CLUSTERS = ((-2.0, -1.4), (2.0, 2.8))
CLUSTER_POINTS = 20
GRID = np.arange(-48, 65) / 20
IN_GAP = (CLUSTERS[0][1] < GRID) & (CLUSTERS[1][0] > GRID)
NOISE = 0.2


def _clusters(noise: float, rng: np.random.Generator, points: int) -> XY:
    """y = sin(4 (x - 4.3)) + noise, at so many evenly spaced inputs in each cluster."""
    x = np.concatenate([np.linspace(*ends, points) for ends in CLUSTERS])
    return x[:, None], rng.normal(np.sin(4 * (x - 4.3)), noise)


def draw(rng: np.random.Generator, noise: float = NOISE, rows: int = 2 * CLUSTER_POINTS) -> Split:
    train, test = (_clusters(noise, rng, points) for points in (math.ceil(rows / 2), CLUSTER_POINTS - 1))
    return Split(dataset(train, test), GRID[IN_GAP, None], GRID[:, None])


STANDARD = Standard(
    1, "a gap in the inputs", {"depth": 1, "width": 32, "activation": "tanh", "prior_scale": 3.0}
)
PROBLEM = of_any_size(generated("gap", draw, STANDARD, noise=NOISE), draw)
