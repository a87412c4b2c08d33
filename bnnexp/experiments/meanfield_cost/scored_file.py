"""The user's own predictions, from a file shaped like predictions.csv. A shifted row's number is negative."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell
from bnnexp.data.dataset.loading import as_read
from bnnexp.data.table.cells import finder, fold, quoted, tidy
from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import ClassPrediction, Prediction, ValuePrediction
from bnnexp.reasons import Code, Reason

# Probabilities that were rounded to two places may miss 1 by this much for each class.
ROUNDING = 0.005


@dataclass(frozen=True)
class _File:
    table: Table

    def place(self, name: str) -> int | None:
        """As it stands, or else in any letter case and with spaces for underscores."""
        return finder(self.table.names, tidy, lambda text: fold(text.replace("_", " ")))(name)

    def column(self, name: str, absent: float | None = None) -> Floats:
        if (index := self.place(name)) is not None:
            return self.table.numbers(index, missing=False)
        if absent is None:
            raise UserError(
                f"{self.table.file} lacks the column {quoted(name)}. Shape it like predictions.csv."
            )
        return np.full(len(self.table.lines), absent)

    def refuse(self, wrong: NDArray[np.bool_], message: str) -> None:
        if wrong.any():
            raise UserError(f"{self.table.file}, line {self.table.lines[int(wrong.argmax())]}: {message}")


def _values(file: _File, labels: Sequence[str], y: Floats) -> Prediction:
    """Of every line. A regression's prediction is taken as a normal."""
    spread = file.column("epistemic_sd", np.nan)[:, None]
    file.refuse(spread[:, 0] < 0, "epistemic_sd is negative.")
    if not labels:
        mean, sd = (file.column(name)[:, None] for name in ("mean", "sd"))
        file.refuse(sd[:, 0] <= 0, "sd is not positive. Give the standard deviation, noise included.")
        return ValuePrediction.normal(mean, spread, sd, y)
    p = np.column_stack([file.column(f"p_{label}") for label in labels])
    wrong = (
        (p < 0).any(axis=1)
        | (p > 1).any(axis=1)
        | (np.abs(p.sum(axis=1) - 1) > ROUNDING * len(labels) + 1e-9)
    )
    file.refuse(wrong, "these are not probabilities that sum to 1.")
    return ClassPrediction.stated(p, spread, y)


def _places_of(
    file: _File, lines: Floats, own: NDArray[np.bool_], wanted: NDArray[np.int64], where: str
) -> NDArray[np.intp]:
    """Which of the file's rows is about each wanted line of the data. Its column `row` holds `lines`."""
    places: dict[float, int] = {}
    for index in np.flatnonzero(own & np.isin(lines, wanted)).tolist():
        if (first := places.setdefault(lines[index], index)) != index:
            raise UserError(
                f"{file.table.file}, line {file.table.lines[index]}: row {lines[index]:.0f} is on line "
                f"{file.table.lines[first]} too. Keep one method, and give each row once."
            )
    if missing := [line for line in wanted if line not in places]:
        kind = "the shifted copy of " if missing[0] < 0 else ""
        raise UserError(
            f"{file.table.file} lacks row {missing[0]}{where} ({kind}line {abs(missing[0])} of the data), "
            f"and {len(missing) - 1:,} more. Predict each row of the run's rows/ files."
        )
    return np.array([places[line] for line in wanted])


def _assessment(file: _File, cell: Cell, own: NDArray[np.bool_], where: str) -> Assessment:
    """From those of the file's lines that are about this cell."""
    data, named = cell.fit.data, file.column("row")
    file.refuse(
        own & ~np.isin(named, [*data.test_lines, *cell.split.away_lines]),
        "its row is not held out in this run. Take the numbers from rows/ of a run with the same seed.",
    )
    test, y = _places_of(file, named, own, data.test_lines, where), np.zeros(len(named))
    y[test] = cell.regions.test_y
    values = _values(file, data.encoding.target.labels, y)
    held_out = values.take(test)
    if (own & (named < 0)).any():
        away = values.take(_places_of(file, named, own, cell.split.away_lines, where))
        return Assessment({"data": held_out, "away": away})
    shaped = held_out.take(np.zeros(len(cell.split.away), int))
    unknown = shaped.from_arrays({name: np.nan * array for name, array in shaped.arrays().items()})
    return Assessment({"data": held_out, "away": unknown}, away_reason=Reason(Code.NO_AWAY_ROWS))


def read_scored(
    config: Config, cells: Sequence[Cell], notes: list[str], checksums: dict[str, str]
) -> dict[Cell, Assessment]:
    """Without a column `depth`, the same predictions meet the reference at every depth."""
    file = _File(read_table(str(config.score.path), config.score.options("score")))
    notes.append(as_read(file.table))
    checksums[f"{file.table.file} (scored)"] = file.table.sha256
    last = max(cell.repeat for cell in cells)
    depths, splits = file.column("depth", np.nan), file.column("split", None if last else 0)
    file.refuse(~np.isin(splits, range(last + 1)), f"split is not one of 0 to {last}.")
    scored = {}
    for cell in cells:
        depth = cell.labels["depth"]
        if (at_depth := np.isnan(depths) | (depths == depth)).any():
            where = f" of split {cell.repeat}" * bool(last) + f" at depth {depth}" * (not at_depth.all())
            scored[cell] = _assessment(file, cell, at_depth & (splits == cell.repeat), where)
    if not scored:
        raise UserError(
            f"{file.table.file} has no row at a depth of this run. Change depth, or drop that column."
        )
    return scored
