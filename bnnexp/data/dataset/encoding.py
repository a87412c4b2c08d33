"""From a table's values to a network's inputs, with everything fitted on the training rows alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.columns import Column
from bnnexp.numerics.scaling import Scaling

FILLS = 32
LEVELS = (np.arange(FILLS) + 0.5) / FILLS
# A saved model keeps no statistic of fewer rows, since their values could be solved from it.
LEAST_BLOCK = 5
# So many blanks in training teach a network how unsure to be at one.
ENOUGH_BLANKS = 40


def input_count(feature: "Column | ColumnCode") -> int:
    """A number, a code or a pair of categories is one input; more categories are one each."""
    as_code = isinstance(feature, ColumnCode) and feature.as_code
    return len(feature.labels) if len(feature.labels) > 2 and not as_code else 1


def _middle(values: NDArray[np.float64]) -> float:
    """Near the median, which may be one row's own value. It is whole if the values are."""
    outer = max(0, (len(values) - LEAST_BLOCK) // 2)
    middle = np.sort(values)[outer : len(values) - outer]
    mean = float(middle.mean() if np.ptp(middle) else middle[0])
    return mean if (middle % 1).any() else float(round(mean))


def _spread(values: NDArray[np.float64]) -> tuple[float, ...]:
    """In the place of quantiles, the means of blocks of the sorted values."""
    ordered = np.sort(values).clip(*np.quantile(values, LEVELS[[0, -1]]))
    blocks = np.array_split(ordered, np.clip(len(values) // LEAST_BLOCK, 1, FILLS))
    return tuple(float(blocks[int(level * len(blocks))].mean()) for level in LEVELS)


@dataclass(frozen=True)
class ColumnCode:
    """How one column reaches the network."""

    name: str
    labels: tuple[str, ...]  # empty for a number
    fill: float  # for a missing cell in training: about a number's median, or the commonest category
    scaling: Scaling  # categories stay 0 or 1: scaling would make a rare one huge
    spread: tuple[float, ...] = ()  # what a missing cell of a new row may be: about evenly spaced quantiles
    as_code: bool = False  # whether the network takes it as a whole number, to look up in a table
    marked: bool = False  # whether it had blanks in training, so that a further input is 1 at a blank

    @classmethod
    def fit(cls, column: Column, train: NDArray[np.float64], standardize: bool) -> "ColumnCode":
        filled = train[~np.isnan(train)]
        filled = filled if len(filled) else np.zeros(1)
        if column.kind == "category":
            spread = tuple(np.quantile(filled, LEVELS, method="inverted_cdf").tolist())
            commonest = float(np.bincount(filled.astype(int)).argmax())
            return cls(column.name, column.labels, commonest, Scaling(), spread)
        scaling = Scaling.fit(filled) if standardize else Scaling()
        fill, blanks = _middle(filled), int(np.isnan(train).sum())
        # The more blanks training has, the less of a blank's uncertainty is left for the filling to supply.
        left = math.sqrt(max(0, 1 - blanks / ENOUGH_BLANKS))
        spread = tuple(left * value + (1 - left) * fill for value in _spread(filled))
        return cls(column.name, (), fill, scaling, spread, marked=bool(blanks))

    def coded(self, train: NDArray[np.float64]) -> "ColumnCode":
        """As a code. Gaps are filled as a category's are, since no value lies between two codes."""
        seen, places = np.unique(train[~np.isnan(train)], return_inverse=True)
        if self.labels or not len(seen):
            return replace(self, scaling=Scaling(), as_code=True)
        spread = np.quantile(seen[places], LEVELS, method="inverted_cdf")
        commonest = float(seen[np.bincount(places).argmax()])
        return replace(self, fill=commonest, scaling=Scaling(), spread=tuple(spread.tolist()), as_code=True)

    @property
    def codes(self) -> NDArray[np.float64]:
        """Of each label: its place, unless they are all whole numbers themselves."""
        numbered = all(label.isdecimal() for label in self.labels)
        return np.array(list(map(int, self.labels)) if numbered else range(len(self.labels)), dtype=float)

    def inputs(self, values: NDArray[np.float64]) -> NDArray[np.generic]:
        """(rows,) -> (rows, `input_count`)."""
        if self.as_code and self.labels:
            return self.codes[values.astype(int), None]
        if len(self.labels) > 2:
            return values[:, None] == np.arange(len(self.labels))
        return self.scaling(values)[:, None]


@dataclass(frozen=True)
class Encoding:
    features: tuple[ColumnCode, ...]
    target: ColumnCode
    shape: tuple[int, ...] = ()  # of a row, if the rows came as an array

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        train: NDArray[np.float64],
        standardize: bool,
        shape: tuple[int, ...] = (),
    ) -> "Encoding":
        """`train` is (rows, columns), with the target last and NaN for missing cells."""
        target = ColumnCode.fit(columns[-1], train[:, -1], standardize)
        if len(shape) > 1:
            scaling = Scaling.fit(train[:, :-1]) if standardize else Scaling()
            features = [ColumnCode(column.name, (), scaling.centre, scaling) for column in columns[:-1]]
        else:
            features = [
                ColumnCode.fit(*pair, standardize) for pair in zip(columns[:-1], train.T, strict=False)
            ]
        if standardize and not np.ptp(train[:, -1]) and target.fill:  # only its size shows a constant's units
            target = replace(target, scaling=Scaling(target.fill, 1e-3 * abs(target.fill)))
        return cls(tuple(features), replace(target, spread=()), shape)

    @property
    def shares_scaling(self) -> bool:
        """Whether all features have one, as an image's pixels and channels do. They then have no gaps."""
        return len(self.shape) > 1

    @property
    def spreads_gaps(self) -> bool:
        """Images and models of format 1 have no spread to fill a gap from, and take `fill`."""
        return bool(self.features[0].spread)

    @property
    def marked(self) -> NDArray[np.bool_]:
        """For each feature. Their marks are the last inputs, so that they move no other."""
        return np.array([code.marked for code in self.features])

    @property
    def width(self) -> int:
        """The number of inputs."""
        return sum(input_count(code) + code.marked for code in self.features)

    def unknown(self, rows: NDArray[np.float64]) -> NDArray[np.bool_]:
        """The cells that `fills` fills: blanks, where training had too few to learn from."""
        learned = np.array([code.marked and len(set(code.spread)) == 1 for code in self.features])
        return np.isnan(rows) & ~learned & self.spreads_gaps

    def robust(self, train: NDArray[np.float64]) -> "Encoding":
        """With each numeric feature scaled by its bulk."""
        if self.shares_scaling:
            return self
        features = list(self.features)
        for index, (code, values) in enumerate(zip(self.features, train.T, strict=False)):
            if not code.labels and len(filled := values[~np.isnan(values)]):
                features[index] = replace(code, scaling=Scaling.fit_robust(filled))
        return replace(self, features=tuple(features))

    def fills(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """(rows, features) -> (rows, FILLS, inputs): each row with its gaps filled in every way."""
        # Two gaps in a row are filled independently.
        ways = np.random.default_rng(0).permuted([code.spread for code in self.features], axis=1).T
        blank = np.isnan(rows[:, None]).repeat(FILLS, axis=1)
        filled = np.where(blank, ways, rows[:, None])
        found = self._inputs(*(cells.reshape(-1, len(self.features)) for cells in (filled, blank)))
        return found.reshape(len(rows), FILLS, -1)

    def fill(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(np.isnan(rows), [feature.fill for feature in self.features], rows)

    def inputs(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """(rows, features) -> (rows, inputs)."""
        return self._inputs(self.fill(rows), np.isnan(rows))

    def _inputs(self, filled: NDArray[np.float64], blank: NDArray[np.bool_]) -> NDArray[np.float32]:
        own = [feature.inputs(values) for feature, values in zip(self.features, filled.T, strict=True)]
        return np.hstack([*own, blank[:, self.marked]], dtype=np.float32)
