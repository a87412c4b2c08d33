"""A series' rows of the tables, and its name in words."""

import pandas as pd

from bnnexp.experiments.function_space.config import Series
from bnnexp.report.words import activation_label
from bnnexp.runner.tables import Tables, select

CELL = ["problem", "activation", "depth", "width"]
PROBLEM_NAMES = {
    "moons": "moons",
    "paper_moons": "moons, the paper's prior",
    "gap": "two clusters",
    "diabetes": "diabetes",
    "cancer": "breast cancer",
}
REGION_NAMES = {"data": "on the data", "away": "away from the data"}


def label(series: Series) -> str:
    sized = ", fixed parameter count" if series.networks == "equal_weights" else ""
    return f"{PROBLEM_NAMES[series.problem]} ({activation_label(series.activation)}{sized})"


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
