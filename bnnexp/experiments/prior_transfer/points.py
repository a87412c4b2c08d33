"""The points that a posterior is conditioned on: the user's, or draws from the target."""

from dataclasses import dataclass

import numpy as np

from bnnexp.data.table.cells import fold, quoted
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.targets import GaussianProcess

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Points:
    x: Floats
    y: Floats

    def __len__(self) -> int:
        return len(self.x)

    def take(self, index: np.ndarray | slice) -> "Points":
        return Points(self.x[index], self.y[index])

    def split(self, rng: np.random.Generator) -> tuple["Points", "Points"]:
        """The rest, and a random fifth of at least one point."""
        order, held = rng.permutation(len(self)), max(1, round(HELD_OUT_SHARE * len(self)))
        return self.take(order[held:]), self.take(order[:held])


def draw_points(
    target: GaussianProcess, count: int, grid: Floats, noise: float, rng: np.random.Generator
) -> tuple[Points, Points]:
    """Noisy values of one function: at `count` uniform inputs, and at the grid's, to be held out."""
    x = np.concatenate([rng.uniform(grid[0], grid[-1], count), grid])
    prior = target.moments(x)
    # Cholesky's factor is unique, so every process draws the same values; eigenvectors are not.
    y = rng.multivariate_normal(prior.mean, prior.covariance + noise**2 * np.eye(len(x)), method="cholesky")
    return Points(x[:count], y[:count]), Points(grid, y[count:])


def _columns(table: Table, x: str | None, y: str | None) -> tuple[int, int]:
    """As the keys say; or the columns named x and y; or, of just two, the first and the second."""
    if len(table.columns) < 2:
        raise UserError(
            f"{table.file} has one column, and a point needs two. Give the input, then the value."
        )
    found = {key: table.find(name, f"data.{key}") for key, name in (("x", x), ("y", y)) if name is not None}
    for column, name in enumerate(map(fold, table.names)):
        if name in ("x", "y") and column not in found.values():
            found.setdefault(name, column)
    missing = [key for key in "xy" if key not in found]
    rest = [column for column in range(len(table.columns)) if column not in found.values()]
    if missing and len(rest) != len(missing):
        keys = " and ".join(f"data.{key}" for key in missing)
        raise UserError(
            f"{table.file} has {len(table.columns)} columns. Choose with {keys}, by name or number."
        )
    found.update(zip(missing, rest, strict=False))
    if found["x"] == found["y"]:
        raise UserError(f"data.x and data.y are both {quoted(table.names[found['x']])}. Give two columns.")
    return found["x"], found["y"]


def points_of(table: Table, x: str | None, y: str | None) -> tuple[Points, list[str]]:
    """The complete rows, sorted so that their order in the file changes nothing, and what was read."""
    columns = _columns(table, x, y)
    values = table.matrix(columns, missing=True)
    complete = values[~np.isnan(values).any(axis=1)]
    x_name, y_name = (quoted(table.names[column]) for column in columns)
    if not len(complete):
        raise UserError(f"No row of {table.file} has both {x_name} and {y_name}. Fill them in.")
    notes = [*table.notes, f"Points read: {len(complete):,}, with x from {x_name} and y from {y_name}."]
    if dropped := len(values) - len(complete):
        notes.append(f"Rows left out for a missing cell: {dropped:,}.")
    increasing = (np.diff(complete, axis=0) > 0).all(axis=0)
    if x is None and y is None and len(complete) > 4 and increasing.tolist() == [False, True]:
        notes.append(f"Warning: the rows are in the order of {y_name}. If that is the input, set data.x.")
    points = Points(complete[:, 0], complete[:, 1])
    return points.take(np.lexsort((points.y, points.x))), [f"{table.file}: {note}" for note in notes]
