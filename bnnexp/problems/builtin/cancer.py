"""scikit-learn's two classes of 569 breast tumours, with 30 measurements of each."""

from sklearn.datasets import load_breast_cancer

from bnnexp.problems.generated import bundled, generated
from bnnexp.problems.problem import Standard

STANDARD = Standard(1, "many inputs", {"depth": 1, "width": 10, "activation": "relu"})
PROBLEM = generated(
    "cancer",
    lambda rng: bundled(load_breast_cancer(return_X_y=True), rng, classes=2),
    STANDARD,
)
