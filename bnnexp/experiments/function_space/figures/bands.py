"""The bands that show what the distances mean, on a regression with one feature."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import CELL, REGION_NAMES, ends_of, lines_of
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.axes import legend, predictive_band
from bnnexp.report.methods import style_of
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.report.words import activation_label, prior_label
from bnnexp.runner.tables import Tables, select


def _band_panel(axes: Axes, tables: Tables, cell: dict[Any, Any]) -> None:
    exact, own = (select(tables["bands"], method=method, **cell) for method in (REFERENCE, MEANFIELD))
    for side in (-2, 2):
        axes.plot(exact.x, exact["mean"] + side * exact.sd, color="black", linewidth=0.7, label="NUTS")
    predictive_band(axes, own.x, own["mean"], own.sd, style_of(MEANFIELD).colour, "mean-field")
    points = select(tables["points"], problem=cell["problem"], rows=cell["rows"])
    axes.plot(points.x, points.y, "k.", markersize=2.5)
    fit = select(tables["distances"], method=MEANFIELD, repeat=0, **cell).set_index("region")
    data, away = fit.prediction_distance[list(REGION_NAMES)]
    status = f"{data:.0%} on the data" + (f", {away:.0%} away from it" if pd.notna(away) else "")
    status = status if len(exact) else "the chains did not mix"
    network = f"{activation_label(cell['activation'])}, depth {cell['depth']}, width {cell['width']:,}"
    model = f"{cell['rows']:,} rows, {prior_label(cell['prior'])}"
    axes.set(
        title=f"{network}\n{model}\n{status}{'' if fit.converged.all() else ' (not converged)'}", xmargin=0
    )


def bands(config: Config, tables: Tables) -> CaptionedFigure:
    chosen = [
        line for line in lines_of(config, tables) if line.series.problem in set(tables["points"].problem)
    ]
    figure, grid = page_panels(len(chosen), 2, 0.7 + 1.7 * len(chosen), sharex="row", sharey="row")
    for pair, line in zip(grid, chosen, strict=True):
        cells = line.of(tables["series"]).set_index(line.axis, drop=False)
        for axes, end in zip(pair, ends_of(tables, line), strict=True):
            _band_panel(axes, tables, cells.loc[end, CELL].to_dict())
        pair[0].set_ylabel("y")
    for axes in grid[-1]:
        axes.set_xlabel("x")
    legend(grid[0, 0])
    return PROSE.figure("function_space_bands", figure, ("bands", "points", "distances"), config=config)
