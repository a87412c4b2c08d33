"""Older runs of function_space."""

import pandas as pd

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

LAST_FORMAT = 2
ROWS = {"moons": 500, "gap": 40, "diabetes": 342, "cancer": 469}
OVERLAPS = {name: 100 / ROWS[name] for name in ("diabetes", "cancer")}
LINES = {"width": "depth", "weights": "equal_weights", "widths": "width"}  # by the last word of a series


def _with_prior_and_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's prior was a problem of its own."""
    problem = table.problem.str.removeprefix("paper_")
    prior = (problem == table.problem).map({True: "fan_in", False: "unit"})
    return table.assign(problem=problem, prior=prior, rows=problem.map(ROWS))


def migrate(version: int, tables: Tables) -> Migrated:
    """A series was one line, only the gap had points to draw, and splits counted as independent."""
    names = tables.keys() & {"distances", "references", "series", "bands"}
    tables = tables | {name: _with_prior_and_rows(tables[name]) for name in names}
    series = tables["series"]
    tables["series"] = series.assign(
        line=series.series.str.split("_").str[-1].map(LINES),
        overlap=series.problem.map(OVERLAPS).fillna(0.0),
    )
    missing = dict.fromkeys(("test_nll", "reference_test_nll", "draws_gain"), float("nan"))
    tables["distances"] = tables["distances"].assign(reason_code="", **missing)
    if "points" in tables:
        tables["points"] = tables["points"].assign(problem="gap", rows=ROWS["gap"])
    return Migrated(tables, unjudged=("loss_falls_with_depth",))
