"""Twenty points of a noisy cubic (Hernández-Lobato and Adams, 2015). Away from the data is beyond them."""

import numpy as np

from bnnexp.problems.generated import HELD_OUT, XY, dataset, generated, of_any_size
from bnnexp.problems.problem import Split, Standard

ROWS = 20
# Their inputs reach 4 and their noise is 3. These units give inputs and targets a spread of about 1.
REACH, X_UNIT, Y_UNIT = 4.0, 2.5, 25.0
NOISE = 3 / Y_UNIT
GRID = np.arange(-80, 81)[:, None] / 10


def _points(rng: np.random.Generator, rows: int) -> XY:
    x = rng.uniform(-REACH, REACH, rows)
    return x[:, None] / X_UNIT, rng.normal(x**3 / Y_UNIT, NOISE)


def draw(rng: np.random.Generator, rows: int = ROWS) -> Split:
    data = dataset(_points(rng, rows), _points(rng, HELD_OUT))
    return Split(data, GRID[np.abs(GRID[:, 0]) > REACH] / X_UNIT, GRID / X_UNIT)


STANDARD = Standard(1, "few rows", {"depth": 1, "width": 50, "activation": "relu"})
PROBLEM = of_any_size(generated("cubic", draw, STANDARD, noise=NOISE), draw)
