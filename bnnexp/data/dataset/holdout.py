"""The held-out rows: a share of the table, or a file of their own."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.spellings import check_case, note_merged
from bnnexp.data.table import columns
from bnnexp.data.table.cells import any_number, fold, quoted
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError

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


def matching_columns(train: Table, test: Table, used: Sequence[int]) -> list[int]:
    """Where the test file has each used column: by name, in any order. It may lack the others."""
    if (train.header is None) != (test.header is None):
        named, bare = (train, test) if train.header else (test, train)
        raise UserError(f"{named.file} has a header and {bare.file} has none. Give both one, or neither.")
    places = {fold(name): index for index, name in enumerate(test.names)}
    known = set(map(fold, train.names))
    for name in test.names:
        if fold(name) not in known:
            raise UserError(
                f"{test.file} has the column {quoted(name)}, which {train.file} lacks. Remove it."
            )
    for index in used if train.header else range(len(train.names)):
        if fold(train.names[index]) not in places:
            raise UserError(
                f"{test.file} lacks the column {quoted(train.names[index])} of {train.file}. Add it."
            )
    return [places[fold(train.names[index])] for index in used]


def read_like(
    test: Table, index: int, model: Column, most_new: float, notes: list[str]
) -> NDArray[np.float64]:
    """A column in the training file's coding. New categories count as missing, up to a share of cells."""
    if model.kind == "number":
        return test.numbers(index)
    if len(set(map(fold, model.labels))) < len(model.labels):  # their case tells them apart
        test = replace(test, options=replace(test.options, case="keep"))
    own = columns.categories(test, index)
    codes = {columns.label_key(test, label): code for code, label in enumerate(model.labels)}
    values = {any_number(label): code for code, label in enumerate(model.labels)}
    values.pop(None, None)
    places = [
        codes.get(columns.label_key(test, label), values.get(any_number(label), math.nan))
        for label in own.labels
    ]
    coded = np.array([*places, math.nan])[np.nan_to_num(own.values, nan=-1).astype(int)]
    new = np.flatnonzero(np.isnan(coded) & ~np.isnan(own.values))
    if len(new) > most_new * len(own.filled):
        message = "is no label of the training file. Mend or remove the row."
        raise test.error(index, test.columns[index][new[0]], message)
    if len(new):
        notes.append(
            f"{test.file}: {len(new):,} cells of {quoted(model.name)}, first on line {test.lines[new[0]]}, "
            "hold a category that the training file lacks, and count as missing."
        )
    column = replace(model, values=coded)
    check_case(test, index, column)
    note_merged(test, index, column, notes)
    return coded
