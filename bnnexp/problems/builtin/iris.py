"""Fisher's three species of 150 irises, with four measurements of each."""

from sklearn.datasets import load_iris

from bnnexp.problems.generated import bundled, generated
from bnnexp.problems.problem import Standard

HELD_OUT = 50

STANDARD = Standard(1, "several classes", {"depth": 2, "width": 10, "activation": "relu"})
PROBLEM = generated("iris", lambda rng: bundled(load_iris(return_X_y=True), rng, 3, HELD_OUT), STANDARD)
