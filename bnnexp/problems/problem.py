"""A problem, and its rows for one repeat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.loading import Dataset
from bnnexp.inference.distances import TOLERANCES, Floor
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.seeds import seed_from

FLOOR_SHARE = 1 / 3
LOW_FLOORS = tuple(Floor(region, name, FLOOR_SHARE) for region in ("data", "away") for name in TOLERANCES)


@dataclass(frozen=True, eq=False)
class Split:
    """One repeat's rows, in the problem's own units. The region on the data is `data.test`."""

    data: Dataset
    away: Floats  # (rows, features)
    grid: Floats  # (points, features), which are only drawn; there may be none
    shifted: bool = False  # whether `away` is made from the test rows, one for one
    overlap: float = 0.0  # where repeats divide the same rows anew, the test rows over the training rows

    @property
    def away_lines(self) -> NDArray[np.int64]:
        """Negative, to tell them from the test rows' own."""
        return -self.data.test_lines if self.shifted else -1 - np.arange(len(self.away))

    def with_rows(self, count: int, rng: np.random.Generator) -> "Split":
        """With so many of its training rows. Under one seed, fewer rows are among the more."""
        kept = np.sort(rng.permutation(len(self.data.train))[:count])
        return replace(
            self,
            data=replace(self.data, train=self.data.train[kept], train_lines=self.data.train_lines[kept]),
        )

    @classmethod
    def of_table(cls, data: Dataset, rng: np.random.Generator, grid: Floats | None = None) -> "Split":
        """In its shifted rows every column keeps its distribution, and loses its relation to the others."""
        away = rng.permuted(data.test[:, :-1], axis=0)
        return cls(
            data, away, away[:0] if grid is None else grid, shifted=True, overlap=len(away) / len(data.train)
        )


@dataclass(frozen=True, eq=False)
class Standard:
    """What the benchmark fixes beside a problem's rows. New keys or rows need a new version."""

    version: int
    tests: str  # what makes inference hard, as in "a gap in the inputs"
    keys: Mapping[str, Any]  # of the model, and of the work of the built-in methods
    splits: int = 5
    floors: tuple[Floor, ...] = LOW_FLOORS  # of its reference, which with any must mix in both regions
    acceptance: float = 0.7  # at which such a reference aims


@dataclass(frozen=True, eq=False)
class Problem:
    name: str  # in keys, tables, sentences and figures
    split: Callable[[int, int], Split]  # from the run's seed and the repeat's number
    keys: Mapping[str, Any] = field(default_factory=dict)  # those of a model that it fixes, such as `noise`
    splits: int | None = None  # how many it has, if they are not drawn
    images: bool = False  # whether it needs the defaults for arrays
    network: Builder | None = None  # its own, in the place of a perceptron
    standard: Standard | None = None
    # If its files are fetched: its `split` from such a folder of them instead.
    read_from: Callable[[str], Callable[[int, int], Split]] | None = None
    # If its rows are generated: its `split` with at least so many training rows instead.
    drawn_with: Callable[[int], Callable[[int, int], Split]] | None = None

    def split_of(self, rows: int, seed: int, repeat: int) -> Split:
        """With so many training rows, or with all of a table's if it has fewer."""
        split = self.split(seed, repeat)
        if self.drawn_with and rows > len(split.data.train):
            split = self.drawn_with(rows)(seed, repeat)
        return split.with_rows(rows, np.random.default_rng(seed_from(seed, "rows", repeat)))
