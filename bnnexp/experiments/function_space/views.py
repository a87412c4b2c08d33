"""A line's rows of the tables, and its name in words."""

from typing import NamedTuple

import pandas as pd

from bnnexp.claims import Estimate, over_repeats
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.design import AXES, Member
from bnnexp.problems.keys import TABLE
from bnnexp.report.words import activation_label, prior_label
from bnnexp.runner.tables import Tables, select

CELL = list(Member._fields)
REGION_NAMES = {"data": "on the data", "away": "away from the data"}
REMARKS = {"equal_weights": "fixed parameter count", "control": "at the deepest network's width"}
OUTSIDE_A_MAP = {"one_width": "at one width", "widths": "over a range of widths"}


def problem_label(series: Series) -> str:
    problem = "your table" if series.problem == TABLE else series.problem
    return f"{problem} ({activation_label(series.activation)})"


def series_label(series: Series) -> str:
    return f"{problem_label(series)}, {prior_label(series.prior)}"


class Line(NamedTuple):
    """Networks of a series that differ along one axis."""

    series: Series
    kind: str  # one of AXES

    @property
    def axis(self) -> str:
        return AXES[self.kind]

    @property
    def name(self) -> str:
        """In the ids of its claims."""
        return self.series.name + "_control" * (self.kind == "control")

    @property
    def label(self) -> str:
        """No two lines along one axis have the same."""
        remark = REMARKS.get(self.kind) or OUTSIDE_A_MAP.get(self.series.networks)
        return ", ".join(filter(None, [series_label(self.series), remark]))

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        """Its rows of `series` or `means`."""
        return select(table, series=self.series.name, line=self.kind)


def lines_of(config: Config, tables: Tables, *kinds: str) -> list[Line]:
    """Of these kinds, or of all."""
    found = (Line(series, kind) for series in config.all_series for kind in kinds or AXES)
    return [line for line in found if len(line.of(tables["series"]))]


def rows_of(tables: Tables, line: Line, **values: object) -> pd.DataFrame:
    """Of `distances`."""
    return select(tables["distances"].merge(line.of(tables["series"]), on=CELL), **values)


def ends_of(tables: Tables, line: Line) -> list[int]:
    """The least and the greatest value along its axis."""
    values = line.of(tables["series"])[line.axis].tolist()
    return [min(values), max(values)]


def at_ends(
    tables: Tables, line: Line, method: str, region: str = "data", column: str = "prediction_distance"
) -> pd.DataFrame:
    """A row for each repeat whose references mixed at both ends, and the columns `first` and `last`."""
    rows = rows_of(tables, line, method=method, region=region, reference="mixed")
    values, along = rows[column].set_axis(rows["repeat"]), rows[line.axis].to_numpy()
    first, last = (values[along == end] for end in ends_of(tables, line))
    return pd.concat({"first": first, "last": last}, axis=1, join="inner")


def over_its_repeats(tables: Tables, series: Series, values: pd.Series) -> Estimate:
    return over_repeats(values, select(tables["series"], series=series.name).overlap.iloc[0])
