"""Four clouds of points at a square's corners, of which opposite ones share a class.

Away from the data is a grid around the box that holds them.
"""

import numpy as np

from bnnexp.problems.generated import HELD_OUT, XY, around, dataset, generated, of_any_size
from bnnexp.problems.problem import Split, Standard

ROWS, NOISE, HALF_BOX = 200, 0.5, 2.0


def _clouds(rng: np.random.Generator, rows: int) -> XY:
    corners = rng.choice([-1.0, 1.0], (rows, 2))
    return rng.normal(corners, NOISE), (corners[:, 0] != corners[:, 1]).astype(float)


def draw(rng: np.random.Generator, rows: int = ROWS) -> Split:
    data = dataset(_clouds(rng, rows), _clouds(rng, HELD_OUT), classes=2)
    return Split(data, away := around(np.zeros(2), np.full(2, HALF_BOX)), away[:0])


STANDARD = Standard(1, "width", {"depth": 1, "width": 256, "activation": "relu"})
PROBLEM = of_any_size(generated("xor", draw, STANDARD), draw)
