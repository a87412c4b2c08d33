"""Units that have several rows each, such as a plot that is measured weekly."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.holdout import duplicate_groups

LEAST_UNITS = 8
# A feature belongs to the unit if it splits the units by under this share of what it would do by chance.
SPLITS = 0.3
# Of the rows, the most that one unit may have.
LARGEST = 0.25
# Measurements take under this share of the values that their digits allow. Weeks and doses take most.
SPARSE = 0.3
# One many-valued feature shows units only if so few of its values occur once, as they may repeat by chance.
SINGLES = 0.05
MOST_SEEDS, MOST_FEATURES, MOST_ROWS = 5, 50, 20_000

Groups = NDArray[np.intp]


def _crossed(first: Groups, second: Groups) -> Groups:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _is_measured(values: NDArray[np.float64]) -> bool:
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) > 2 and len(distinct) * np.diff(distinct).min() < SPARSE * np.ptp(distinct)


def _grown(seed: int, columns: dict[int, Groups]) -> tuple[list[int], Groups]:
    """The features that repeat together with the seed, and the groups of rows in which they all do."""
    chosen, groups, rng = [seed], columns[seed], np.random.default_rng(0)
    for index, column in columns.items():
        crossed, by_chance = _crossed(groups, column), _crossed(groups, rng.permutation(column))
        gain, expected = crossed.max() - groups.max(), by_chance.max() - groups.max()
        if index != seed and expected >= LEAST_UNITS and gain < SPLITS * expected:
            chosen, groups = [*chosen, index], crossed
    return sorted(chosen), groups


def unit_features(rows: NDArray[np.float64]) -> tuple[int, ...]:
    """The features that stay the same within a unit, if there are units. The target is the rows' last column.

    A feature that merely follows from a regular one, as the month does from the week, makes no unit.
    """
    # Copies of a row show nothing, and nor must the file's order.
    rows = rows[np.unique(duplicate_groups(rows), return_index=True)[1][:MOST_ROWS], :-1]
    ranks = (np.unique(values, return_inverse=True)[1] for values in rows.T)
    repeating = [(index, own) for index, own in enumerate(ranks) if own.max() < len(rows) / 2]
    columns = dict(sorted(repeating, key=lambda pair: -pair[1].max())[:MOST_FEATURES])
    found: list[int] = []
    for seed in list(columns)[:MOST_SEEDS]:
        chosen, groups = _grown(seed, columns)
        sizes = np.bincount(groups)
        if not LEAST_UNITS <= len(sizes) <= len(rows) / 2 or sizes.max() > LARGEST * len(rows):
            continue
        regular = [columns[n] for n in chosen if not _is_measured(rows[:, n])]
        measured = any(not any(np.array_equal(columns[n], own) for own in regular) for n in chosen)
        jointly = all(groups.max() > columns[n].max() for n in chosen)
        alone = sum(columns[n].max() >= LEAST_UNITS for n in chosen) < 2 and (sizes == 1).mean() > SINGLES
        if (jointly or measured) and not alone and len(chosen) > len(found):
            found = chosen
    return tuple(found)
