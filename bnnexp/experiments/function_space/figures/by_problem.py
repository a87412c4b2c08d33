"""Figures with a panel for each problem: the test loss, and the single number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.comparison.keys import MEANFIELD
from bnnexp.comparison.repeats import logarithm
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config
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
from bnnexp.experiments.function_space.single_number import LEAST_CELLS, NUMBERS, UNITS
from bnnexp.experiments.function_space.views import CELL, Line, lines_of
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.axes import legend
from bnnexp.report.methods import style_of
from bnnexp.report.style import (
    PURPLE,
    CaptionedFigure,
    page_panels,
)
from bnnexp.report.words import prior_label
from bnnexp.runner.tables import Tables, select


def _by_problem(lines: Sequence[Line], **shared: Any) -> tuple[Figure, list[tuple[Axes, list[Line]]]]:
    """A panel for each problem and activation."""
    names = list(dict.fromkeys(map(line_name, lines)))
    across = min(3, len(names))
    down = -(-len(names) // across)
    figure, grid = page_panels(down, across, 0.5 + 2 * down, **shared)
    for axes in grid.flat[len(names) :]:
        axes.set_visible(False)
    for axes, name in zip(grid.flat, names, strict=False):
        axes.set_title(name)
    return figure, [
        (axes, [own for own in lines if line_name(own) == name])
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
            x = dodged(rows.depth, depths.max() / depths.min(), number, len(curves))
            rows = rows.assign(converged=rows.converged | (method == REFERENCE))
            points(axes, x, rows, column, color=style.colour, **PRIOR_STYLES[line.series.prior])
        size_axis(axes, "depth", depths)
    figure.axes[0].set_ylabel("test loss in nats")
    handles = [
        Line2D([], [], color=own.colour, label=own.label) for own in map(style_of, (MEANFIELD, REFERENCE))
    ]
    figure.legend(
        handles=[*handles, *prior_handles(lines)], loc="outside lower center", ncols=4, handlelength=2.6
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
                label=prior_label(prior),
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
