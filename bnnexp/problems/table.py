"""The user's table as a problem. A repeat is a split, and away from the data are the shifted test rows."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from bnnexp.data.dataset.loading import Dataset, load_whole, split_at_random, split_by_numbers, with_test_file
from bnnexp.data.dataset.row_numbers import files_of, read_held_rows
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.fitting.building import choices_of
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.keys import TABLE, SplitKeys
from bnnexp.problems.problem import Problem, Split

TABLE_LABEL = "your table"
GRID_POINTS = {1: 200, 2: 36}  # along each axis, by the number of features


def split_seed(seed: int, split: int) -> int:
    """The first split is that of a run with one, so that adding splits keeps its fits."""
    return seed_from(seed, "split", split) if split else seed


def _grid(data: Dataset) -> Floats:
    """Points over the range of one or two features and a quarter of it beyond."""
    features = data.encoding.features
    if len(features) not in GRID_POINTS:
        return np.empty((0, len(features)))
    axes = []
    for feature, values in zip(features, data.encoding.fill(data.train[:, :-1]).T, strict=True):
        margin = np.ptp(values) / 4 or 1.0
        span = np.linspace(values.min() - margin, values.max() + margin, GRID_POINTS[len(features)])
        axes.append(np.arange(len(feature.labels), dtype=float) if feature.labels else span)
    return np.array(list(product(*axes)))


def table_problem(table: Table, keys: SplitKeys, network: str | None = None) -> Problem:
    choices = replace(choices_of(keys, network), duplicates=keys.duplicates)
    whole, files = load_whole(table, choices), files_of(keys.test_rows) if keys.test_rows is not None else []

    @cache
    def split(seed: int, number: int) -> Split:
        own = split_seed(seed, number)
        if keys.test_path is not None:
            data = with_test_file(whole, choices, keys.test_path, keys.options("data"))
        elif files:
            data = split_by_numbers(whole, choices, read_held_rows(files[number], table))
        else:
            data = split_at_random(whole, choices, own)
        return Split.of_table(data, np.random.default_rng(seed_from(own, "shift")), _grid(data))

    return Problem(TABLE, TABLE_LABEL, split, splits=1 if keys.test_path is not None else len(files) or None)


def check_enough_splits(problem: Problem, key: str, count: int) -> None:
    if problem.splits is not None and count > problem.splits:
        raise UserError(
            f"{key}={count}, but data.test_path is one split, and data.test_rows gives one for each file "
            f"that it matches. Here that makes {problem.splits}. Give more files, leave both keys out "
            f"for random splits, or lower {key}."
        )


def check_sweep_of_splits(swept: Collection[str], datasets: Iterable[Dataset]) -> None:
    """A sweep crosses its keys, so one split's training file meets another's test file."""
    if "data.path" in swept and "data.test_path" in swept:
        for data in datasets:
            if data.leaked > 1 / 2:
                raise UserError(
                    "This sweep tests each data.path on every data.test_path, and in one pair "
                    f"{data.leaked:.0%} of the test rows are training rows.\n"
                    "Give the whole table as data.path, and the files of held-out row numbers as "
                    "'data.test_rows=index_test_*.txt'."
                )
