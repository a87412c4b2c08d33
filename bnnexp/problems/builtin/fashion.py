"""A sample of FashionMNIST (Xiao, Rasul and Vollgraf, 2017). Away from the data are handwritten digits."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.datasets import load_digits

from bnnexp.data.fashion import read_part
from bnnexp.data.fashion_files import DEBIAN_PACKAGE, SHA256, Unavailable, locate
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats
from bnnexp.problems.arrays import FOR_IMAGES, images
from bnnexp.problems.generated import generated
from bnnexp.problems.problem import Split, Standard

ROWS, HELD_OUT, SIDE = 2000, 1000, 28


def _digits(rng: np.random.Generator) -> Floats:
    """scikit-learn's, enlarged and as bright as the clothes: (rows, pixels)."""
    small = rng.permutation(load_digits().images)[:HELD_OUT]
    large = ndimage.zoom(small, (1, SIDE / 8, SIDE / 8), order=1)
    return (large * 255 / 16).round().reshape(HELD_OUT, -1)


def draw(rng: np.random.Generator, directory: str | None = None) -> Split:
    try:
        folder = locate(directory)
    except Unavailable as error:
        raise UserError(
            f"{error}.\nRun python -m bnnexp.data.fashion_setup, or install Debian's {DEBIAN_PACKAGE}."
        ) from None
    arrays = dict[str, NDArray[np.uint8]]()
    for part, suffix, count in ("train", "", ROWS), ("t10k", "_test", HELD_OUT):
        pixels, labels = read_part(folder, part)
        chosen = rng.permutation(len(labels))[:count]
        arrays |= {f"x{suffix}": pixels[chosen].reshape(count, 1, SIDE, SIDE), f"y{suffix}": labels[chosen]}
    data, away = images("FashionMNIST", **arrays), _digits(rng)
    notes = [*data.notes, "The shifted rows are handwritten digits."]
    return Split(replace(data, checksums=SHA256, notes=notes), away, away[:0])


STANDARD = Standard(
    1, "25,450 weights", {"depth": 1, "width": 32, "activation": "relu"} | FOR_IMAGES, splits=1, floors=()
)
PROBLEM = replace(
    generated("fashion", draw, STANDARD),
    images=True,
    read_from=lambda directory: generated("fashion", partial(draw, directory=directory)).split,
)
