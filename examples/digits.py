"""A small convolutional network on scikit-learn's digits: `python examples/digits.py`."""

import warnings

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import bnnexp


def convolutional(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        nn.Conv2d(1, 4, kernel_size=3, stride=2, padding=1),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(4 * 4 * 4, outputs),
    )


def main(rows: int = 600, **keys: object) -> None:
    images, digits = load_digits(return_X_y=True)
    x, test_x, y, test_y = train_test_split(images / 16, digits, train_size=rows, random_state=0)
    # Pixels share one scale, so they are not standardised one by one.
    model = bnnexp.BayesianClassifier(
        network=convolutional, scaling="none", chains=2, gradients=200_000, **keys
    )
    # A pixel at the edge is often blank in every training image.
    warnings.filterwarnings("ignore", ".*outside its training range")
    table = model.fit(x, y).predict_table(test_x)
    right = model.predict(test_x) == test_y
    print(f"Accuracy on {len(test_y):,} unseen digits: {right.mean():.3f}")
    print(f"Mean epistemic sd where it is right: {table.epistemic_sd[right].mean():.3f}")
    print(f"Mean epistemic sd where it is wrong: {table.epistemic_sd[~right].mean():.3f}")


if __name__ == "__main__":
    main()
