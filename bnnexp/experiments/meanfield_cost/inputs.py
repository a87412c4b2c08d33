"""The user's data, and the further rows at which the methods are compared and drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from bnnexp.data.dataset.loading import Dataset, load_whole, split_at_random, split_by_numbers, with_test_file
from bnnexp.data.dataset.row_numbers import files_of, read_held_rows
from bnnexp.data.table.reader import Table, parse_table, read_table
from bnnexp.errors import UserError
from bnnexp.fitting.building import choices_of
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Prediction
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Unit

if TYPE_CHECKING:
    from bnnexp.experiments.meanfield_cost.config import SplitKeys

MOON_ROWS, MOON_NOISE = 250, 0.25
GRID_POINTS = {1: 200, 2: 36}  # along each axis, by the number of features
SHOWN_ROWS = 400

Scored = dict[tuple[int, int], Prediction]  # the user's own predictions, by split and depth


def two_moons() -> bytes:
    """The table of a run without `data.path`, as a CSV file that is the same for every `seed`."""
    rng = np.random.default_rng(0)
    lower = np.arange(MOON_ROWS) % 2 == 1
    angle = rng.uniform(0, np.pi, MOON_ROWS)
    points = np.column_stack([np.cos(angle), np.sin(angle)])
    points[lower] = [1.0, 0.5] - points[lower]
    points += rng.normal(0, MOON_NOISE, points.shape)
    rows = (
        f"{a:.4f},{b:.4f},{'lower' if low else 'upper'}\n" for (a, b), low in zip(points, lower, strict=True)
    )
    return ("x1,x2,moon\n" + "".join(rows)).encode()


@dataclass(frozen=True, eq=False)
class Split:
    """Rows are in the file's units."""

    data: Dataset
    shifted: Floats  # the test rows' features, each permuted on its own
    seed: int


@dataclass(frozen=True, eq=False)
class Attempt:
    """One method on one split at one depth."""

    split: int
    method: str
    model: Model
    unit: Unit  # of its assessment


@dataclass(frozen=True, eq=False)
class Inputs:
    splits: list[Split]
    grid: Floats  # (points, features) around the first split; empty beyond two features
    shown: Floats  # some of its training rows to draw, the target last
    yours: Scored | None = None
    attempts: Sequence[Attempt] = ()


def _grid(data: Dataset, rows: Floats) -> Floats:
    """Points over the range of one or two features and a quarter of it beyond."""
    features = data.encoding.features
    if len(features) > 2:
        return np.empty((0, len(features)))
    axes = []
    for feature, values in zip(features, rows.T, strict=True):
        margin = np.ptp(values) / 4 or 1.0
        span = np.linspace(values.min() - margin, values.max() + margin, GRID_POINTS[len(features)])
        axes.append(np.arange(len(feature.labels), dtype=float) if feature.labels else span)
    return np.array(list(product(*axes)))


def _datasets(
    keys: "SplitKeys", table: Table, count: int | None, seed: int, network: str | None
) -> list[Dataset]:
    choices = replace(choices_of(keys, network), duplicates=keys.duplicates)
    whole = load_whole(table, choices)
    if keys.test_path is not None:
        return [with_test_file(whole, choices, keys.test_path, keys.options("data"))]
    if keys.test_rows is None:
        return [split_at_random(whole, choices, _seed_of(seed, number)) for number in range(count or 1)]
    files = files_of(keys.test_rows)
    if len(files) < (count or 0):
        raise UserError(f"splits={count}, but data.test_rows matches only {len(files)}. Leave splits out.")
    return [split_by_numbers(whole, choices, read_held_rows(file, table)) for file in files[:count]]


def _seed_of(seed: int, split: int) -> int:
    """The first split is that of a run with one, so that adding splits keeps its fits."""
    return seed_from(seed, "split", split) if split else seed


def read_inputs(keys: "SplitKeys", seed: int, count: int | None = None, network: str | None = None) -> Inputs:
    if keys.path is None:
        table = parse_table("two_moons.csv", two_moons())
    else:
        table = read_table(keys.path, keys.options("data"))
    splits, generators = [], []
    for number, data in enumerate(_datasets(keys, table, count, seed, network)):
        generators.append(np.random.default_rng(seed_from(_seed_of(seed, number), "shift")))
        splits.append(Split(data, generators[-1].permuted(data.test[:, :-1], axis=0), _seed_of(seed, number)))
    data = splits[0].data
    filled = data.encoding.fill(data.train[:, :-1])
    chosen = np.sort(generators[0].permutation(len(filled))[:SHOWN_ROWS])
    shown = np.column_stack([filled, data.train[:, -1]])[chosen]
    return Inputs(splits, _grid(data, filled), shown)
