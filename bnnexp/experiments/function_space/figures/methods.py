"""Every method on the networks at the ends of a line, between the floor and the prior."""

import pandas as pd
from matplotlib.axes import Axes

from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.figures.parts import (
    DISTANCE,
    as_percent,
    caption_values,
    distance_limits,
)
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import CELL, REGION_NAMES, ends_of, lines_of, series_label
from bnnexp.inference.methods import CONTROL
from bnnexp.report.axes import legend, row_of_points
from bnnexp.report.methods import styles_of
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.report.words import capital
from bnnexp.runner.tables import Tables, select

ROW_INCHES, METHOD_INCHES = 0.3, 0.04


def _shown(config: Config, tables: Tables, means: pd.DataFrame) -> pd.DataFrame:
    """The rows of `means` for the networks that have more than mean-field and the prior, with a `label`."""
    ends = pd.concat(
        line.of(means)
        .query(f"{line.axis} in {ends_of(tables, line)}")
        .assign(label=series_label(line.series))
        for line in lines_of(config, tables)
    ).drop_duplicates([*CELL, "method", "region"])
    ends["label"] += [
        f"\ndepth {own.depth}, width {own.width:,}, {own.rows:,} rows" for own in ends.itertuples()
    ]
    return ends[ends.label.isin(ends.label[~ends.method.isin([MEANFIELD, CONTROL])])]


def _panel(axes: Axes, rows: pd.DataFrame, labels: list[str], names: list[str]) -> None:
    places = rows.label.map(labels.index)
    floors = rows.groupby(places).prediction_floor.mean()
    axes.barh(floors.index, floors, 0.8, color="0.87", label="noise floor")
    offsets = 0.6 * (rows.method.map(names.index) - (len(names) - 1) / 2) / len(names)
    row_of_points(axes, rows.set_index(places + offsets), "prediction_distance", styles_of(names))
    for place in range(1, len(labels)):
        axes.axhline(place - 0.5, color="0.9", linewidth=0.5)


def methods(config: Config, tables: Tables, means: pd.DataFrame) -> CaptionedFigure | None:
    if (shown := _shown(config, tables, means)).empty:
        return None
    labels, names = list(shown.label.unique()), list(shown.method.unique())
    height = 1.1 + len(labels) * (ROW_INCHES + METHOD_INCHES * len(names))
    figure, [row] = page_panels(1, len(REGION_NAMES), height, sharex=True, sharey=True)
    low, _ = distance_limits(shown)
    for axes, (region, words) in zip(row, REGION_NAMES.items(), strict=True):
        axes.set(xscale="log", xlim=(min(low, shown.prediction_floor.min() / 1.5), 1), xlabel=DISTANCE)
        _panel(axes, select(shown, region=region), labels, names)
        axes.set_title(capital(words))
        as_percent(axes.xaxis)
    row[0].set(ylim=(len(labels) - 0.5, -0.5))
    row[0].set_yticks(range(len(labels)), labels)
    for label, colour, marker in styles_of(names).values():
        row[0].plot([], [], color=colour, marker=marker, markersize=4.5, linestyle="none", label=label)
    legend(*row, side="lower", ncols=4)
    sources, claims = ("distances", "series", "references"), (rules.GAIN.id, rules.NOT_PRIOR.id)
    return PROSE.figure(
        "function_space_methods", figure, sources, claims, **caption_values(config, tables, shown)
    )
