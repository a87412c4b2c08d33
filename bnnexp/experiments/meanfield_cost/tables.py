"""What was read, what each method predicts, the comparison by depth and method, and the conclusion."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison import scores
from bnnexp.comparison.cells import Cell
from bnnexp.comparison.measures import REGIONS
from bnnexp.comparison.repeats import over_all_repeats
from bnnexp.comparison.results import Assessed, assessed, long_table, timing
from bnnexp.comparison.verdicts import by_aspect, unjudged
from bnnexp.data.dataset.loading import Dataset
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.conclusion import conclusion_table, scores_alone
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.files import make_files as make_files
from bnnexp.experiments.meanfield_cost.recommendation import recommendation
from bnnexp.experiments.meanfield_cost.views import Outcome
from bnnexp.inference.methods import REFERENCE
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prediction import Prediction, ValuePrediction
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.tables import TableRows, Tables, collect, select
from bnnexp.runner.unit import Results

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SHOWN_ROWS = 400
# The long table's columns that `summary` and `splits` know by other names.
NAMES = {
    "repeat": "split",
    "repeats": "splits",
    "distinct_rows": "distinct_test_rows",
    "reason": "doubt",
    "reason_code": "doubt_code",
}


def data_table(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "column": part.column.name,
            "role": part.role,
            "kind": part.column.kind,
            "values": len(part.column.filled),
            "missing": len(part.column.values) - len(part.column.filled),
            "mean": part.column.mean,
            "reason": part.reason,
        }
        for part in data.roles
    )


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """One row for a method's two regions. What is of the shifted rows has `shifted_` in front."""
    table = unjudged(table).rename(columns=NAMES)
    index = [name for name in ("depth", "method", "split") if name in table]
    data, away = (select(table, region=region).set_index(index) for region in REGIONS)
    if not table.is_reference.any():
        return data.reset_index().drop(columns=["region", "is_reference", "spread"])
    spreads = away.filter(regex="^spread_(distance|ratio|floor)")
    chains = away[away.is_reference][["rhat", "ess", "doubt", "doubt_code"]]
    data = data.assign(reference=data.reference.where(data.is_reference))
    wide = data.join(spreads.join(chains).add_prefix("shifted_")).reset_index()
    return wide.drop(columns=["region", "is_reference", "spread", "distance_from_prior"], errors="ignore")


def _width(cell: Cell) -> float:
    network = cell.fit.target.model.network
    return max(network.sizes[1:-1], default=0) if isinstance(network, Perceptron) else math.nan


def _calibration(own: Prediction, y: Floats) -> dict[str, Any]:
    if isinstance(own, ValuePrediction):
        points = [(level, own.covered(level).mean(), len(y)) for level in LEVELS]
    else:
        bins, confidence, right = scores.confidence_bins(own.mean, y)
        points = [(confidence[rows].mean(), right[rows].mean(), rows.sum()) for rows in bins.T if rows.any()]
    stated, observed, rows = zip(*points or [(math.nan, math.nan, 0)], strict=True)
    return {"stated": stated, "observed": observed, "rows": rows}


def _surface(own: Prediction, grid: Floats, classes: Sequence[str]) -> dict[str, Any]:
    """Of several classes, each over one feature, and only the likeliest at each point over two."""
    labels, spread = np.array(classes or [""]), own.spread
    points, outputs = np.indices(own.mean.shape).reshape(2, -1)
    if len(labels) == 2:
        points, outputs = points[1::2], outputs[1::2]
    elif grid.shape[1] == 2:
        points, outputs = np.arange(len(grid)), own.mean.argmax(axis=1)
        spread = np.broadcast_to(own.epistemic_sd[:, None], own.mean.shape)
    values = {f"x{n + 1}": axis[points] for n, axis in enumerate(grid.T)}
    values |= {"label": labels[outputs], "mean": own.mean[points, outputs]}
    values["epistemic_sd"] = spread[points, outputs]
    if isinstance(own, ValuePrediction):
        values["sd"] = own.sd[:, 0]
    return values


def _predictions(cells: Assessed, several: bool) -> Iterator[TableRows]:
    for cell, methods in cells.items():
        labels, lines = cell.fit.data.encoding.target.labels, cell.fit.data.test_lines
        for method, own in methods.items():
            keys = {**cell.labels, "method": method} | ({"split": cell.repeat} if several else {})
            for table, region, rows in (
                ("predictions", "data", lines),
                ("shifted_predictions", "away", cell.split.away_lines),
            ):
                yield table, pd.DataFrame(keys | {"row": rows} | own.predictions[region].columns(labels))


def _drawn(cells: Assessed) -> Iterator[TableRows]:
    """Calibration is of the test rows of all splits together, and a surface is of the first split."""
    for first in (cell for cell in cells if not cell.repeat):
        splits = [cell for cell in cells if cell.labels == first.labels]
        y = np.concatenate([cell.regions.test_y for cell in splits])
        for method, own in cells[first].items():
            keys, each = (
                {**first.labels, "method": method},
                [cells[c][method].predictions["data"] for c in splits],
            )
            yield "calibration", pd.DataFrame(keys | _calibration(each[0].joined(each, len(y)), y))
            if grid := own.predictions.get("grid"):
                labels = first.fit.data.encoding.target.labels
                yield "surface", pd.DataFrame(keys | _surface(grid, first.split.grid, labels))


def _data(cell: Cell) -> Iterator[TableRows]:
    """Also some training rows to draw under the bands or surfaces, and the name of each category's code."""
    data, encoding = cell.fit.data, cell.fit.data.encoding
    yield "data", data_table(data)
    if len(cell.split.grid):
        names = [f"x{n + 1}" for n in range(len(encoding.features))] + ["y"]
        rng = np.random.default_rng(seed_from(cell.seed, "shown"))
        shown = data.train[np.sort(rng.permutation(len(data.train))[:SHOWN_ROWS])]
        yield (
            "points",
            pd.DataFrame(np.column_stack([encoding.fill(shown[:, :-1]), shown[:, -1]]), columns=names),
        )
        for name, column in zip(names, [*encoding.features, encoding.target], strict=True):
            for code, label in list(enumerate(label or "(blank)" for label in column.labels)) or [(-1, "")]:
                yield "axes", {"axis": name, "column": column.name, "code": code, "label": label}


def make_tables(config: Config, results: Results) -> Tables:
    cells, smoke = assessed(results.plan.inputs, results), config.budget == "smoke"
    first = next(iter(cells))
    if all(methods.keys() <= {REFERENCE} for methods in cells.values()):
        raise UserError("no method is left to compare")
    table = long_table(cells, results, smoke)
    table["width"] = table.depth.map({cell.labels["depth"]: _width(cell) for cell in cells})
    # Seconds differ from run to run, so they join the results only where a method has no count of gradients.
    if not table.method.isin(list(config.own_methods)).any():
        del table["cpu_seconds"]
    several = bool(table["repeat"].any())
    whole = over_all_repeats(table, ["depth"], smoke) if several else table.drop(columns="repeat")
    summary = side_by_side(whole)
    if config.has_reference:
        outcome = Outcome(summary, by_aspect(whole, ["depth"]))
        advice = recommendation(config, outcome, first.fit)
        judged = {"conclusion": conclusion_table(config, outcome, advice), "verdicts": outcome.verdicts}
    else:
        judged = {"conclusion": scores_alone(summary)}
    return {
        **judged,
        "summary": summary,
        **({"splits": side_by_side(table)} if several else {}),
        **collect(_predictions(cells, several), _drawn(cells), _data(first)),
        "timing": timing(cells, results),
    }
