"""From a table's values to a network's inputs, with everything fitted on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.cells import MISSING, fold
from bnnexp.data.table.columns import Column
from bnnexp.numerics.scaling import Scaling


def input_count(feature: "Column | ColumnCode") -> int:
    """A number or a pair of categories is one input; more categories are one each."""
    return len(feature.labels) if len(feature.labels) > 2 else 1


@dataclass(frozen=True)
class ColumnCode:
    """How one column reaches the network."""

    name: str
    labels: tuple[str, ...]  # empty for a number
    fill: (
        float  # for a missing cell: a number's median; a label such as NA or the blank, or else the commonest
    )
    scaling: Scaling  # categories stay 0 or 1: scaling would make a rare one huge

    @classmethod
    def fit(cls, column: Column, train: NDArray[np.float64], standardize: bool) -> "ColumnCode":
        filled = train[~np.isnan(train)]
        filled = filled if len(filled) else np.zeros(1)
        if column.kind == "category":
            # pandas reads the label NA as a gap, and R writes a blank as NA.
            gaps = [code for code, label in enumerate(column.labels) if fold(label) in MISSING | {"none"}]
            counts = np.bincount(filled.astype(int), minlength=len(column.labels))
            fill = max(gaps or range(len(counts)), key=lambda code: counts[code])
            return cls(column.name, column.labels, float(fill), Scaling())
        return cls(
            column.name, (), float(np.median(filled)), Scaling.fit(filled) if standardize else Scaling()
        )

    def inputs(self, values: NDArray[np.float64]) -> NDArray[np.generic]:
        """(rows,) -> (rows, `input_count`)."""
        if len(self.labels) > 2:
            return values[:, None] == np.arange(len(self.labels))
        return self.scaling(values)[:, None]


@dataclass(frozen=True)
class Encoding:
    features: tuple[ColumnCode, ...]
    target: ColumnCode

    @classmethod
    def fit(cls, columns: Sequence[Column], train: NDArray[np.float64], standardize: bool) -> "Encoding":
        """`train` is (rows, columns), with the target last and NaN for missing cells."""
        *features, target = (
            ColumnCode.fit(*pair, standardize) for pair in zip(columns, train.T, strict=True)
        )
        return cls(tuple(features), target)

    def fill(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(np.isnan(rows), [feature.fill for feature in self.features], rows)

    def inputs(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """(rows, features) -> (rows, inputs)."""
        columns = zip(self.features, self.fill(rows).T, strict=True)
        return np.hstack([feature.inputs(values) for feature, values in columns], dtype=np.float32)
