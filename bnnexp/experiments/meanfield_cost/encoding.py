"""From a table's values to a network's inputs, with everything fitted on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.columns import Column


@dataclass(frozen=True)
class Scaling:
    """scaled = (value − centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, values: NDArray[np.float64]) -> "Scaling":
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0)

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (values - self.centre) / self.scale


def input_count(feature: Column) -> int:
    """A number or a pair of categories is one input; more categories are one each."""
    return len(feature.labels) if len(feature.labels) > 2 else 1


@dataclass(frozen=True)
class Encoding:
    fills: tuple[float, ...]  # for missing cells: a number's median, or the commonest category
    levels: tuple[int, ...]  # of each feature; 0 for a number
    scalings: tuple[Scaling, ...]  # categories stay 0 or 1: scaling would make a rare one huge

    @classmethod
    def fit(cls, features: Sequence[Column], train: NDArray[np.float64], standardize: bool) -> "Encoding":
        """`train` is (rows, features), with NaN for missing cells."""
        fills, scalings = [], []
        for feature, values in zip(features, train.T, strict=True):
            filled = values[~np.isnan(values)]
            filled = filled if len(filled) else np.zeros(1)
            number = feature.kind == "number"
            fills.append(float(np.median(filled) if number else np.bincount(filled.astype(int)).argmax()))
            scalings.append(Scaling.fit(filled) if number and standardize else Scaling())
        return cls(tuple(fills), tuple(len(feature.labels) for feature in features), tuple(scalings))

    def fill(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(np.isnan(rows), self.fills, rows)

    def __call__(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """(rows, features) -> (rows, inputs)."""
        blocks = [
            values[:, None] == np.arange(levels) if levels > 2 else scaling(values)[:, None]
            for values, levels, scaling in zip(self.fill(rows).T, self.levels, self.scalings, strict=True)
        ]
        return np.hstack(blocks, dtype=np.float32)
