"""A share of a table's rows to hold out."""

import numpy as np
from numpy.typing import NDArray

TEST_SHARE = 0.2
MAX_SPLIT_ROWS = 2000
STRATA = 5  # of a regression's target


def duplicate_groups(rows: NDArray[np.float64]) -> NDArray[np.intp]:
    """A number for each row that equal rows share, whatever their order: (rows, columns) -> (rows,)."""
    # No cell is infinite, and unlike NaN an infinity equals itself.
    return np.unique(np.where(np.isnan(rows), np.inf, rows) + 0.0, axis=0, return_inverse=True)[1].ravel()


def split(
    y: NDArray[np.float64], groups: NDArray[np.intp], classify: bool, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Which rows to hold out: the same share of each stratum, in whole groups, and never all of a class."""
    strata = y if classify else np.searchsorted(np.quantile(y, np.arange(1, STRATA) / STRATA), y)
    share = min(TEST_SHARE, MAX_SPLIT_ROWS / len(y))
    held = []
    for stratum in np.unique(strata):
        members, sizes = np.unique(groups[strata == stratum], return_counts=True)
        order = rng.permutation(len(members))[:-1]
        # A group goes in if that brings the count nearer to the share.
        held.append(members[order[sizes[order].cumsum() - sizes[order] / 2 < share * sizes.sum()]])
    return np.isin(groups, np.concatenate(held))


def split_units(
    y: NDArray[np.float64], units: NDArray[np.intp], classify: bool, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """The same in whole units. A unit spans strata, so it is placed by its mean, or by its rarest class."""
    if classify:
        rarity = np.argsort(np.argsort(np.bincount(y.astype(int))))[y.astype(int)]
        levels = np.full(units.max() + 1, np.inf)
        np.minimum.at(levels, units, rarity)
    else:
        levels = np.bincount(units, y) / np.bincount(units)
        # Each stratum needs enough units to spare a share of them.
        strata = np.clip(int(TEST_SHARE * len(levels)), 1, STRATA)
        levels = np.argsort(np.argsort(levels)) * strata // len(levels)
    return split(levels[units], units, True, rng)
