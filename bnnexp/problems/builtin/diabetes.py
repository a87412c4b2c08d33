"""scikit-learn's regression on ten measurements of 442 patients."""

from sklearn.datasets import load_diabetes

from bnnexp.problems.generated import bundled, generated
from bnnexp.problems.problem import Standard

# Of the standardised target. It is what a linear model leaves, and a known noise gives that a closed form.
NOISE = 0.7
ROWS = 342  # for training

STANDARD = Standard(1, "nothing, since the answer is known", {"depth": 0})
PROBLEM = generated(
    "diabetes", lambda rng: bundled(load_diabetes(return_X_y=True), rng), STANDARD, noise=NOISE
)
