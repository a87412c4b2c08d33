"""The user's data, and the further rows at which the methods are compared and drawn."""

from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from bnnexp.data.dataset.loading import Dataset, load_dataset
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.table.reader import parse_table, read_table
from bnnexp.experiments.meanfield_cost.builtin import two_moons
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.seeds import seed_from

if TYPE_CHECKING:
    from bnnexp.experiments.meanfield_cost.config import Data

GRID_POINTS = {1: 200, 2: 36}  # along each axis, by the number of features
SHOWN_ROWS = 400


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows are in the file's units."""

    data: Dataset
    shifted: Floats  # the test rows' features, each permuted on its own
    grid: Floats  # (points, features); empty beyond two features
    shown: Floats  # some training rows to draw, the target last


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


def read_inputs(keys: "Data", seed: int) -> Inputs:
    options = replace(keys.options("data"), case=keys.case)
    table = parse_table("two_moons.csv", two_moons()) if keys.path is None else read_table(keys.path, options)
    other = None if keys.test_path is None else read_table(keys.test_path, options)
    choices = Choices(keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize)
    data = load_dataset(table, other, choices, seed)
    rng = np.random.default_rng(seed_from(seed, "shift"))
    shifted, filled = rng.permuted(data.test[:, :-1], axis=0), data.encoding.fill(data.train[:, :-1])
    shown = np.column_stack([filled, data.train[:, -1]])[np.sort(rng.permutation(len(filled))[:SHOWN_ROWS])]
    return Inputs(data, shifted, _grid(data, filled), shown)
