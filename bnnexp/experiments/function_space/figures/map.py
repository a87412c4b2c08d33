"""Mean-field along the lines of depth, width and rows."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.design import AXES
from bnnexp.experiments.function_space.figures.parts import (
    MEANFIELDS_DISTANCE,
    PRIOR_STYLES,
    as_percent,
    caption_values,
    distance_limits,
    dodged,
    line_name,
    points,
    prior_handles,
    size_axis,
)
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import Line
from bnnexp.report.published import PUBLISHED
from bnnexp.report.style import (
    GREY,
    LEGEND_INCHES,
    PROBLEM_COLOURS,
    CaptionedFigure,
    page_panels,
)
from bnnexp.runner.tables import Tables, select

TITLES = {"depth": "Deeper networks", "width": "Wider networks", "rows": "More data"}
FAINT: dict[str, Any] = {"alpha": 0.35, "zorder": 1}
BOLD: dict[str, Any] = {
    "marker": "D",
    "markersize": 5,
    "markeredgecolor": "black",
    "linewidth": 1.8,
    "zorder": 3,
}


def _drawn(means: pd.DataFrame, region: str) -> dict[Line, pd.DataFrame]:
    """Beside a map, series with other sizes would hide its message."""
    own = select(means, method=MEANFIELD, region=region)
    lines = {
        Line(Series.named(str(name)), str(kind)): rows
        for (name, kind), rows in own.groupby(["series", "line"], sort=False)
        if kind in AXES and kind != "control"
    }
    if any(line.series.networks == "map" for line in lines):
        return {line: rows for line, rows in lines.items() if line.series.networks in ("map", "one_width")}
    return lines


def _panel(axes: Axes, axis: str, layers: Sequence[tuple[Line, pd.DataFrame, dict[str, Any]]]) -> None:
    places = pd.concat(rows[axis] for _, rows, _ in layers)
    for number, (line, rows, style) in enumerate(layers):
        x = dodged(rows[axis], places.max() / places.min(), number, len(layers))
        points(axes, x, rows, "prediction_distance", **PRIOR_STYLES[line.series.prior] | style)
    size_axis(axes, axis, places)
    axes.set_title(TITLES[axis])
    if all(rows.prediction_distance.isna().all() for _, rows, _ in layers):
        axes.text(0.5, 0.5, "not measured", color=GREY, ha="center", transform=axes.transAxes)


def _shared_network(lines: Iterable[pd.DataFrame]) -> dict[str, int]:
    """The sizes of the one network that is on all of the lines, if there is one."""
    shared = set.intersection(*(set(rows[list(TITLES)].itertuples(index=False)) for rows in lines))
    return dict(zip(TITLES, shared.pop(), strict=True)) if len(shared) == 1 else {}


def _map(tables: Tables, means: pd.DataFrame, region: str) -> tuple[Figure, dict[str, Any]]:
    """With any published map underneath; and what its caption needs to know."""
    own, published = _drawn(means, region), tables.get(f"{PUBLISHED}means")
    earlier = {} if published is None else _drawn(published, region)
    colours = dict(zip(dict.fromkeys(map(line_name, [*earlier, *own])), cycle(PROBLEM_COLOURS), strict=False))
    layers = [
        (line, rows, {"color": colours[line_name(line)]} | style)
        for lines, style in ((earlier, FAINT), (own, BOLD if earlier else {}))
        for line, rows in lines.items()
    ]
    names = [axis for axis in TITLES if any(line.axis == axis for line, _, _ in layers)]
    figure, [row] = page_panels(1, len(names), 2.55 + LEGEND_INCHES * len(colours) / 1.5, sharey=True)
    for axes, axis in zip(row, names, strict=True):
        _panel(axes, axis, [layer for layer in layers if layer[0].axis == axis])
    shown = pd.concat(rows for _, rows, _ in layers)
    row[0].set(yscale="log", ylim=distance_limits(shown), ylabel=MEANFIELDS_DISTANCE)
    as_percent(row[0].yaxis)
    handles = [Line2D([], [], color=colour, label=name) for name, colour in colours.items()]
    handles += prior_handles([*earlier, *own])
    if earlier:
        handles += [
            Line2D([], [], color=GREY, label="published", **FAINT),
            Line2D([], [], color=GREY, label="this run", **BOLD),
        ]
    columns = 2 if max(map(len, colours)) > 30 else 3 if len(colours) != 3 else -(-len(handles) // 3)
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, handlelength=2.6)
    over_floor = (shown.prediction_distance / shown.prediction_floor).min()
    return figure, {
        "shown": pd.concat(own.values()),
        "base": _shared_network(own.values()),
        "published": bool(earlier),
        "over_floor": over_floor,
    }


def _captioned(
    name: str, region: str, claims: Sequence[str], config: Config, tables: Tables, means: pd.DataFrame
) -> CaptionedFigure:
    figure, facts = _map(tables, means, region)
    values = caption_values(config, tables, facts.pop("shown")) | facts
    return PROSE.figure(name, figure, ("distances", "series", "references"), claims, **values)


def headline(config: Config, tables: Tables, means: pd.DataFrame) -> CaptionedFigure:
    claims = rules.ON_DATA.id, rules.WIDER.id, rules.MORE_ROWS.id
    return _captioned("function_space_headline", "data", claims, config, tables, means)


def away(config: Config, tables: Tables, means: pd.DataFrame) -> CaptionedFigure:
    return _captioned("function_space_away", "away", (rules.AWAY.id,), config, tables, means)
