"""A series' rows of the tables, and its name in words."""

from typing import Any

import pandas as pd

from bnnexp.experiments.function_space.config import Series
from bnnexp.problems.builtin import problem_named
from bnnexp.problems.keys import TABLE
from bnnexp.problems.table import TABLE_LABEL
from bnnexp.report.words import activation_label
from bnnexp.runner.tables import Tables, select

CELL = ["problem", "activation", "depth", "width"]
REGION_NAMES = {"data": "on the data", "away": "away from the data"}


def label(series: Series) -> str:
    sized = ", fixed parameter count" if series.networks == "equal_weights" else ""
    problem = TABLE_LABEL if series.problem == TABLE else problem_named(series.problem).label
    return f"{problem} ({activation_label(series.activation)}{sized})"


def rows_of(tables: Tables, series: Series, **values: object) -> pd.DataFrame:
    """Of `distances`."""
    return select(tables["distances"].merge(tables["series"], on=CELL), series=series.name, **values)


def ends_of(tables: Tables, series: Series) -> list[int]:
    """Its least and its greatest depth, or width."""
    return select(tables["series"], series=series.name)[series.axis].agg(["min", "max"]).tolist()


def at_ends(
    tables: Tables, series: Series, method: str, region: str, column: str = "prediction_distance"
) -> pd.DataFrame:
    """A row for each repeat whose references mixed at both ends, and the columns `first` and `last`."""
    rows = rows_of(tables, series, method=method, region=region, reference="mixed")
    first, last = (
        select(rows, **{series.axis: end}).set_index("repeat")[column] for end in ends_of(tables, series)
    )
    return pd.concat({"first": first, "last": last}, axis=1, join="inner")


def changes(tables: Tables, series: Series, method: str) -> dict[str, Any]:
    """A method's mean distances at the two ends of a series, by region, as a row of a table in the prose."""
    means = {region: at_ends(tables, series, method, region).mean().tolist() for region in REGION_NAMES}
    return {
        "label": label(series),
        "axis": series.axis,
        "ends": ends_of(tables, series),
        "method": method,
    } | means
