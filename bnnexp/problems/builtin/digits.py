"""A small convolutional network on scikit-learn's 8×8 digits. Away from the data they are under noise."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import load_digits
from torch import nn

from bnnexp.problems.arrays import FOR_IMAGES, corrupted, images
from bnnexp.problems.generated import generated
from bnnexp.problems.problem import Split, Standard

ROWS, HELD_OUT, FILTERS = 300, 500, 4


def convolutional(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape
    return nn.Sequential(
        nn.Conv2d(channels, FILTERS, kernel_size=3, stride=2, padding=1),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(FILTERS * (height // 2) * (width // 2), outputs),
    )


def draw(rng: np.random.Generator) -> Split:
    digits = load_digits()
    train, test, _ = np.split(rng.permutation(len(digits.target)), [ROWS, ROWS + HELD_OUT])
    x, y = digits.images[:, None], digits.target
    data = images("digits", x=x[train], y=y[train], x_test=x[test], y_test=y[test])
    data = replace(data, notes=[*data.notes, "The shifted rows are the test rows under Gaussian noise."])
    return Split(data, away := corrupted(data, rng), away[:0], shifted=True, overlap=HELD_OUT / ROWS)


STANDARD = Standard(1, "a convolution", FOR_IMAGES, splits=1, floors=())
PROBLEM = replace(generated("digits", draw, STANDARD), images=True, network=convolutional)
