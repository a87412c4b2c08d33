"""A small convolutional network on scikit-learn's digits: `python examples/digits.py`."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import bnnexp


def convolutional(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape
    return nn.Sequential(
        nn.Conv2d(channels, 4, kernel_size=3, stride=2, padding=1),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(4 * (height // 2) * (width // 2), outputs),
    )


def main(rows: int = 600, **keys: object) -> None:
    digits = load_digits()
    images = digits.images[:, None]
    x, test_x, y, test_y = train_test_split(images, digits.target, train_size=rows, random_state=0)
    model = bnnexp.BayesianClassifier(network=convolutional, chains=2, gradients=200_000, **keys)
    table = model.fit(x, y).predict_table(test_x)
    right = model.predict(test_x) == test_y
    print(f"Accuracy on {len(test_y):,} unseen digits: {right.mean():.3f}")
    print(f"Mean epistemic sd where it is right: {table.epistemic_sd[right].mean():.3f}")
    print(f"Mean epistemic sd where it is wrong: {table.epistemic_sd[~right].mean():.3f}")


if __name__ == "__main__":
    main()
