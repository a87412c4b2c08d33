"""The rows of a built-in problem. A repeat draws its own, which every network and method then shares."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.dataset.loading import Dataset
from bnnexp.data.dataset.roles import Role
from bnnexp.data.table.columns import Column
from bnnexp.data.table.options import Marks
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.problem import Problem, Split, Standard

HELD_OUT = 100  # rows
GRID_POINTS = 14
# Part of every seed, so another word would give other rows than the published ones.
STREAM = "function_space"

XY = tuple[Floats, Floats]  # (rows, features) and (rows,)


class Unencoded(Encoding):
    """Of numbers with no gaps, which reach the network as they are and in double precision."""

    def inputs(self, rows: Floats) -> NDArray[Any]:
        return np.ascontiguousarray(rows)


def generated(
    name: str,
    draw: Callable[[np.random.Generator], Split],
    standard: Standard | None = None,
    **keys: object,
) -> Problem:
    def split(seed: int, repeat: int) -> Split:
        return draw(np.random.default_rng(seed_from(seed, STREAM, name, repeat)))

    return Problem(name, split, keys, standard=standard)


def of_any_size(problem: Problem, draw: Callable[..., Split]) -> Problem:
    """`draw` takes the keyword `rows`."""
    return replace(problem, drawn_with=lambda rows: generated(problem.name, partial(draw, rows=rows)).split)


def dataset(train: XY, test: XY, classes: int = 0) -> Dataset:
    """Classes are whole numbers from 0."""
    rows, held, labels = np.column_stack(train), np.column_stack(test), tuple(map(str, range(classes)))
    features = [Column(f"x{number}", "number", values) for number, values in enumerate(rows.T[:-1], 1)]
    target = Column("y", "category" if classes else "number", rows[:, -1], labels)
    return Dataset(
        train=rows,
        test=held,
        train_lines=np.arange(len(rows)) + 1,
        test_lines=np.arange(len(held)) + len(rows) + 1,
        columns=[*features, target],
        encoding=Unencoded.fit([*features, target], rows, standardize=False),
        standardized=False,
        roles=[*(Role(column, "feature") for column in features), Role(target, "target")],
        named=True,
        marks=Marks(),
        checksums={},
        notes=[],
    )


def around(centre: Floats, half_box: Floats) -> Floats:
    """A grid three times as wide and tall as a box, less that box: (points, 2)."""
    square = np.dstack(np.meshgrid(*[np.linspace(-3, 3, GRID_POINTS)] * 2)).reshape(-1, 2)
    return centre + half_box * square[np.abs(square).max(axis=1) > 1]


def bundled(table: XY, rng: np.random.Generator, classes: int = 0, held_out: int = HELD_OUT) -> Split:
    """A table with some rows held out, standardised by the others."""
    x, y = table
    held, train = np.split(rng.permutation(len(x)), [held_out])
    x = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
    y = y if classes else Scaling.fit(y[train])(y)
    return Split.of_table(dataset((x[train], y[train]), (x[held], y[held]), classes), rng)
