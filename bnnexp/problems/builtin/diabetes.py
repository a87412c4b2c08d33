"""scikit-learn's regression on ten measurements of 442 patients."""

from sklearn.datasets import load_diabetes

from bnnexp.problems.generated import bundled, generated

# Of the standardised target. It is what a linear model leaves, and a known noise gives that a closed form.
NOISE = 0.7

PROBLEM = generated(
    "diabetes", "diabetes", lambda rng: bundled(load_diabetes(return_X_y=True), rng), noise=NOISE
)
