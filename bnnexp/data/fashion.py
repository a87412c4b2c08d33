"""FashionMNIST as standardised arrays, and the small digits that stand in for it in a smoke test."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.fashion_files import read_file

CLASSES = 10
WITHHELD = 0.1
DIGITS_TEST_ROWS = 300


@dataclass(frozen=True)
class Labelled:
    images: NDArray[np.float32]  # (rows, pixels)
    labels: NDArray[np.int64]  # (rows,)


@dataclass(frozen=True)
class Splits:
    train: Labelled
    validation: Labelled
    test: Labelled


def _split(known: Labelled, test: Labelled) -> Splits:
    """Withhold the last tenth, and standardise in place by the training pixels' one mean and deviation."""
    rows = round(len(known.labels) * (1 - WITHHELD))
    pixels = known.images[:rows]
    mean = pixels.mean(dtype=np.float64)
    sd = np.sqrt(np.einsum("ij,ij->", pixels, pixels, dtype=np.float64) / pixels.size - mean**2)
    for images in (known.images, test.images):
        images -= np.float32(mean)
        images /= np.float32(sd)
    return Splits(
        Labelled(pixels, known.labels[:rows]), Labelled(known.images[rows:], known.labels[rows:]), test
    )


def read_part(folder: Path, part: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The pixels (rows, 784) and the labels of `train` or `t10k`."""
    # An IDX file starts with a magic number and one size for each axis, four bytes each.
    labels = np.frombuffer(read_file(folder, f"{part}-labels-idx1-ubyte"), np.uint8, offset=8)
    pixels = np.frombuffer(read_file(folder, f"{part}-images-idx3-ubyte"), np.uint8, offset=16)
    return pixels.reshape(len(labels), -1), labels


@lru_cache(maxsize=1)
def load_fashion(folder: Path) -> Splits:
    """54,000, 6,000 and 10,000 images. A process reads them once, so callers must not write to them."""
    parts = (read_part(folder, part) for part in ("train", "t10k"))
    return _split(*(Labelled(pixels.astype(np.float32), labels.astype(np.int64)) for pixels, labels in parts))


def load_digits() -> Splits:
    """scikit-learn's 8×8 digits, which need no download."""
    from sklearn import datasets

    images, labels = datasets.load_digits(return_X_y=True)
    images, labels = images.astype(np.float32), labels.astype(np.int64)
    rows = len(labels) - DIGITS_TEST_ROWS
    return _split(Labelled(images[:rows], labels[:rows]), Labelled(images[rows:], labels[rows:]))
