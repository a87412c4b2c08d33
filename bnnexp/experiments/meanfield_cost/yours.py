"""The user's own predictions, from a file shaped like predictions.csv. A shifted row's number is negative."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bnnexp.data.dataset.loading import as_read
from bnnexp.data.table.cells import finder, fold, quoted, tidy
from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import Scored, Split
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction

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

    def refuse(self, wrong: NDArray[np.bool_], fault: str) -> None:
        if wrong.any():
            raise UserError(f"{self.table.file}, line {self.table.lines[int(wrong.argmax())]}: {fault}")


def _values(file: _File, labels: Sequence[str]) -> Prediction:
    """Of every line."""
    found = {"spread": file.column("epistemic_sd", np.nan)[:, None]}
    file.refuse(found["spread"][:, 0] < 0, "epistemic_sd is negative.")
    if not labels:
        found |= {name: file.column(name)[:, None] for name in ("mean", "sd")}
        file.refuse(
            found["sd"][:, 0] <= 0, "sd is not positive. Give the standard deviation, noise included."
        )
        return found
    p = found["mean"] = np.column_stack([file.column(f"p_{label}") for label in labels])
    wrong = (
        (p < 0).any(axis=1)
        | (p > 1).any(axis=1)
        | (np.abs(p.sum(axis=1) - 1) > ROUNDING * len(labels) + 1e-9)
    )
    file.refuse(wrong, "these are not probabilities that sum to 1.")
    return found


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


def _with_scores(found: Prediction, y: Floats) -> Prediction:
    """A regression's prediction is taken as a normal."""
    if "sd" in found:
        normal = stats.norm(found["mean"][:, 0], found["sd"][:, 0])
        return found | {"nll": -normal.logpdf(y), "quantile": normal.cdf(y)}
    with np.errstate(divide="ignore"):
        return found | {"nll": -np.log(found["mean"][np.arange(len(y)), y.astype(int)])}


def read_scored(
    config: Config, tried: Sequence[int], splits: Sequence[Split], notes: list[str], checksums: dict[str, str]
) -> Scored:
    """Without a column `depth`, the same predictions meet the reference at every depth."""
    file = _File(read_table(str(config.score.path), config.score.options("score")))
    notes.append(as_read(file.table))
    checksums[f"{file.table.file} (scored)"] = file.table.sha256
    values, named = _values(file, splits[0].data.encoding.target.labels), file.column("row")
    depths, numbers = file.column("depth", np.nan), file.column("split", 0 if len(splits) == 1 else None)
    file.refuse(~np.isin(numbers, range(len(splits))), f"split is not one of 0 to {len(splits) - 1}.")
    scored: Scored = {}
    for depth in tried:
        if not (at_depth := np.isnan(depths) | (depths == depth)).any():
            continue
        for number, split in enumerate(splits):
            own, lines = at_depth & (numbers == number), split.data.test_lines
            where = f" of split {number}" * (len(splits) > 1) + f" at depth {depth}" * (not at_depth.all())
            file.refuse(
                own & ~np.isin(np.abs(named), lines),
                "its row is not held out in this run. Take the numbers from rows/test.csv of the same seed.",
            )
            test = _places_of(file, named, own, lines, where)
            found = _with_scores(
                {name: array[test] for name, array in values.items()}, split.data.test[:, -1]
            )
            if (own & (named < 0)).any():
                shifted = _places_of(file, named, own, -lines, where)
                found |= {f"shifted_{name}": array[shifted] for name, array in values.items()}
            else:
                found |= {f"shifted_{name}": np.nan * array[test] for name, array in values.items()}
            scored[number, depth] = found
    if not scored:
        raise UserError(
            f"{file.table.file} has no row at a depth of this run. Change depth, or drop that column."
        )
    return scored
