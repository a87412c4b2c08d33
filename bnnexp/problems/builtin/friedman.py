"""Friedman's (1991) first regression, on its five inputs that matter.

They are independent, so shuffled rows would be no further away. Its test rows are stretched instead.
"""

import numpy as np
from sklearn.datasets import make_friedman1

from bnnexp.problems.generated import HELD_OUT, bundled, generated, of_any_size
from bnnexp.problems.problem import Split, Standard

ROWS, INPUTS, NOISE, STRETCH = 100, 5, 1.0, 2


def draw(rng: np.random.Generator, rows: int = ROWS) -> Split:
    table = make_friedman1(rows + HELD_OUT, INPUTS, noise=NOISE, random_state=int(rng.integers(2**32)))
    data = bundled(table, rng).data
    return Split(data, away := STRETCH * data.test[:, :-1], away[:0], shifted=True)


STANDARD = Standard(1, "a learned noise", {"depth": 1, "width": 20, "activation": "tanh"})
PROBLEM = of_any_size(generated("friedman", draw, STANDARD), draw)
