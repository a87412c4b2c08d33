"""The user's table or arrays as a problem. A repeat is a split."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from bnnexp.data.arrays import ArrayFile, read_arrays
from bnnexp.data.dataset.from_arrays import load_arrays, targets_as_table, with_test_arrays
from bnnexp.data.dataset.loading import Dataset, load_whole, split_at_random, split_by_numbers, with_test_file
from bnnexp.data.dataset.row_numbers import files_of, read_held_rows
from bnnexp.data.table.options import names_arrays
from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.fitting.building import choices_of
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.arrays import split_of_arrays
from bnnexp.problems.keys import TABLE, SplitKeys
from bnnexp.problems.problem import Problem, Split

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

    return Problem(TABLE, split, splits=1 if keys.test_path is not None else len(files) or None)


def _arrays_problem(file: ArrayFile, keys: SplitKeys, network: str | None) -> Problem:
    choices = replace(choices_of(keys, network), duplicates=keys.duplicates)
    whole, files = load_arrays(file, choices), files_of(keys.test_rows) if keys.test_rows is not None else []
    has_test = "x_test" in file.arrays or "y_test" in file.arrays
    if has_test and files:
        raise UserError(f"{file.name} has its own test rows; drop them or data.test_rows.")

    @cache
    def split(seed: int, number: int) -> Split:
        own = split_seed(seed, number)
        if has_test:
            data = with_test_arrays(whole, choices, file)
        elif files:
            data = split_by_numbers(whole, choices, read_held_rows(files[number], targets_as_table(file)))
        else:
            data = split_at_random(whole, choices, own)
        return split_of_arrays(data, file, np.random.default_rng(seed_from(own, "shift")))

    return Problem(TABLE, split, splits=1 if has_test else len(files) or None)


def file_problem(path: str, keys: SplitKeys, network: str | None = None) -> Problem:
    if names_arrays(path):
        return _arrays_problem(read_arrays(path), keys, network)
    return table_problem(read_table(path, keys.options("data")), keys, network)


def check_enough_splits(problem: Problem, key: str, count: int) -> None:
    if problem.splits is None or count <= problem.splits:
        return
    if problem.name != TABLE:
        raise UserError(f"{key}={count}, but {problem.name} has {problem.splits} splits. Lower {key}.")
    raise UserError(
        f"{key}={count}, but data.test_path or x_test is one split, and data.test_rows gives one for "
        f"each file that it matches. Here that makes {problem.splits}. Give more files, leave those out "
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
