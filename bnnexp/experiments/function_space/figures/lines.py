"""Mean-field along the lines of depth, width and rows."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.design import AXES
from bnnexp.experiments.function_space.figures.parts import (
    as_percent,
    caption_values,
    distance_limits,
    points,
    size_axis,
)
from bnnexp.experiments.function_space.means import logarithm
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.single_number import LEAST_CELLS, NUMBERS, UNITS
from bnnexp.experiments.function_space.views import CELL, PRIOR_NAMES, REMARKS, Line, lines_of, problem_label
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.axes import legend
from bnnexp.report.methods import style_of
from bnnexp.report.published import PUBLISHED
from bnnexp.report.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    CaptionedFigure,
    page_panels,
)
from bnnexp.runner.tables import Tables, select

COLOURS = BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY  # of the problems, in their order
PRIOR_STYLES: dict[str, dict[str, Any]] = {
    "fan_in": {"linestyle": "-", "marker": "o"},
    "unit": {"linestyle": "--", "marker": "s"},
}
MEANFIELDS_DISTANCE = "mean-field's distance\nfrom the posterior"
TITLES = {"depth": "Deeper networks", "width": "Wider networks", "rows": "More data"}
FAINT: dict[str, Any] = {"alpha": 0.35, "zorder": 1}
BOLD: dict[str, Any] = {
    "marker": "D",
    "markersize": 5,
    "markeredgecolor": "black",
    "linewidth": 1.8,
    "zorder": 3,
}
LEGEND_INCHES = 0.17  # of each line
DODGE = 0.1  # of a panel's width, over which the lines are spread so that their intervals show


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


def _name(line: Line) -> str:
    return ", ".join(filter(None, [problem_label(line.series), REMARKS.get(line.kind)]))


def _prior_handles(lines: Iterable[Line]) -> list[Line2D]:
    priors = dict.fromkeys(line.series.prior for line in lines)
    return [
        Line2D([], [], color=GREY, markersize=3.5, lw=1.1, label=PRIOR_NAMES[own], **PRIOR_STYLES[own])
        for own in priors
    ]


def _dodged(values: pd.Series, span: float, number: int, count: int) -> pd.Series:
    """Along a logarithmic axis whose ends have the ratio `span`."""
    return values * max(span, 2) ** (DODGE * (number - (count - 1) / 2) / max(count, 4))


def _panel(axes: Axes, axis: str, layers: Sequence[tuple[Line, pd.DataFrame, dict[str, Any]]]) -> None:
    places = pd.concat(rows[axis] for _, rows, _ in layers)
    for number, (line, rows, style) in enumerate(layers):
        x = _dodged(rows[axis], places.max() / places.min(), number, len(layers))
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
    colours = dict(zip(dict.fromkeys(map(_name, [*earlier, *own])), cycle(COLOURS), strict=False))
    layers = [
        (line, rows, {"color": colours[_name(line)]} | style)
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
    handles += _prior_handles([*earlier, *own])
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


def _by_problem(lines: Sequence[Line], **shared: Any) -> tuple[Figure, list[tuple[Axes, list[Line]]]]:
    """A panel for each problem and activation."""
    names = list(dict.fromkeys(map(_name, lines)))
    across = min(3, len(names))
    down = -(-len(names) // across)
    figure, grid = page_panels(down, across, 0.5 + 2 * down, **shared)
    for axes in grid.flat[len(names) :]:
        axes.set_visible(False)
    for axes, name in zip(grid.flat, names, strict=False):
        axes.set_title(name)
    return figure, [
        (axes, [own for own in lines if _name(own) == name])
        for axes, name in zip(grid.flat, names, strict=False)
    ]


def loss(config: Config, tables: Tables, means: pd.DataFrame) -> CaptionedFigure | None:
    lines, fits = lines_of(config, tables, "depth"), select(means, method=MEANFIELD, region="data")
    if not lines or fits.test_nll.isna().all():
        return None
    figure, each = _by_problem(lines)
    for axes, own in each:
        depths = pd.concat(line.of(fits).depth for line in own)
        curves = [
            (line, *pair)
            for line in own
            for pair in ((MEANFIELD, "test_nll"), (REFERENCE, "reference_test_nll"))
        ]
        for number, (line, method, column) in enumerate(curves):
            rows, style = line.of(fits), style_of(method)
            x = _dodged(rows.depth, depths.max() / depths.min(), number, len(curves))
            rows = rows.assign(converged=rows.converged | (method == REFERENCE))
            points(axes, x, rows, column, color=style.colour, **PRIOR_STYLES[line.series.prior])
        size_axis(axes, "depth", depths)
    figure.axes[0].set_ylabel("test loss in nats")
    handles = [
        Line2D([], [], color=own.colour, label=own.label) for own in map(style_of, (MEANFIELD, REFERENCE))
    ]
    figure.legend(
        handles=[*handles, *_prior_handles(lines)], loc="outside lower center", ncols=4, handlelength=2.6
    )
    values = caption_values(config, tables, pd.concat(line.of(fits) for line in lines))
    return PROSE.figure("function_space_loss", figure, ("distances", "series"), (rules.LOSS.id,), **values)


def units(config: Config, tables: Tables, means: pd.DataFrame) -> CaptionedFigure | None:
    fits = select(means, method=MEANFIELD, region="data").dropna(subset="prediction_distance")
    cells = {
        line: select(fits, series=line.series.name).drop_duplicates(CELL)
        for line in lines_of(config, tables, "rows")
    }
    if not (cells := {line: rows for line, rows in cells.items() if len(rows) >= LEAST_CELLS}):
        return None
    figure, each = _by_problem(list(cells), sharey=True)
    shown = pd.concat(cells.values())
    for axes, own in each:
        for line in own:
            rows, prior = cells[line], line.series.prior
            x, style = (
                NUMBERS[UNITS](rows),
                PRIOR_STYLES[prior] | {"color": PURPLE if prior == "unit" else "black"},
            )
            points(
                axes,
                x,
                rows,
                "prediction_distance",
                label=PRIOR_NAMES[prior],
                **style | {"linestyle": "none"},
            )
            fitted = np.polynomial.Polynomial.fit(np.log(x), logarithm(rows.prediction_distance), 1)
            axes.plot(*np.exp(fitted.linspace(2)), linewidth=0.8, color=style["color"], ls=style["linestyle"])
        axes.set(xscale="log", yscale="log", xlabel=UNITS, ylim=distance_limits(shown))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_locator=NullLocator())
        as_percent(axes.yaxis)
    figure.axes[0].set_ylabel(MEANFIELDS_DISTANCE)
    legend(*figure.axes, side="lower")
    values = caption_values(config, tables, shown)
    return PROSE.figure(
        "function_space_units", figure, ("distances", "series"), (rules.SINGLE_NUMBER.id,), **values
    )
