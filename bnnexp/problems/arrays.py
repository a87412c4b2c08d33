"""A split of arrays, and the images that lie away from them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.arrays import ArrayFile
from bnnexp.data.dataset.from_arrays import load_arrays, rows_like, with_test_arrays
from bnnexp.data.dataset.loading import MAX_TEST_ROWS, MIN_TEST_ROWS, Dataset
from bnnexp.data.dataset.roles import Choices
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats
from bnnexp.problems.problem import Split

NOISE = 1.5  # of a corrupted image, in standard deviations of the training pixels
# The benchmark's prior for images, and the work that it allows where a fit takes minutes.
FOR_IMAGES = {"prior_scale": 1.0, "warmup": 100, "ess": 300, "gradients": 600_000, "restarts": 2}


def corrupted(data: Dataset, rng: np.random.Generator) -> Floats:
    """The test images under Gaussian noise, within the range of the training pixels."""
    pixels = data.train[:, :-1]
    return rng.normal(data.test[:, :-1], NOISE * pixels.std()).clip(pixels.min(), pixels.max())


def _noted(data: Dataset, note: str) -> Dataset:
    return replace(data, notes=[*data.notes, note])


def split_of_arrays(data: Dataset, file: ArrayFile, rng: np.random.Generator) -> Split:
    """Away from the data is `x_away`, or else the test rows: corrupted if images, and otherwise shifted."""
    overlap = len(data.test) / len(data.train)
    if "x_away" in file.arrays:
        notes, name = list(data.notes), f"{file.name}: x_away"
        away = rows_like(
            data.schema, name, file.arrays["x_away"], notes if data.encoding.shares_scaling else []
        )
        if not MIN_TEST_ROWS <= len(away) <= MAX_TEST_ROWS:
            raise UserError(
                f"{name} has {len(away):,} rows, and must have {MIN_TEST_ROWS} to {MAX_TEST_ROWS:,}."
            )
        data = _noted(replace(data, notes=notes), f"The shifted rows are the {len(away):,} of x_away.")
        return Split(data, away, away[:0], overlap=overlap)
    if not data.encoding.shares_scaling:
        return Split.of_table(data, rng)
    note = "The shifted rows are the test rows under Gaussian noise. To choose them yourself, give x_away."
    return Split(_noted(data, note), away := corrupted(data, rng), away[:0], shifted=True, overlap=overlap)


def images(name: str, **arrays: NDArray[Any]) -> Dataset:
    """A built-in problem's `x`, `y`, `x_test` and `y_test`, read as the user's would be."""
    file, keys = ArrayFile(name, "", arrays, ()), Choices(task="classification")
    return replace(with_test_arrays(load_arrays(file, keys), keys, file), checksums={})
