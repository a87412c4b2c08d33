"""Two moons. Away from the data is a grid three times as wide and tall, less the box that holds them."""

import numpy as np
from sklearn.datasets import make_moons

from bnnexp.problems.generated import HELD_OUT, around, dataset, generated, of_any_size
from bnnexp.problems.problem import Split, Standard

ROWS, NOISE = 500, 0.1  # as in the depth paper
CENTRE, HALF_BOX = np.array([0.5, 0.25]), np.array([1.75, 1.0])


def draw(rng: np.random.Generator, rows: int = ROWS) -> Split:
    train, test = (
        make_moons(count, noise=NOISE, random_state=int(rng.integers(2**32))) for count in (rows, HELD_OUT)
    )
    away = around(CENTRE, HALF_BOX)
    return Split(dataset(train, test, classes=2), away, away[:0])


STANDARD = Standard(1, "depth", {"depth": 4, "width": 10, "activation": "relu"}, acceptance=0.88)
PROBLEM = of_any_size(generated("moons", draw, STANDARD), draw)
