"""The headline, the bands that show what its distances mean, and every method beside the controls."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, NullLocator, PercentFormatter

from bnnexp.claims import Claim, Rule
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space.answer import tally
from bnnexp.experiments.function_space.claims import (
    AWAY,
    GAIN,
    NOT_PRIOR,
    ON_DATA,
    WIDTH,
    check,
    width_verdict,
)
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import CELL, REGION_NAMES, ends_of, label, rows_of
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.report.axes import depth_axis, legend, open_point, predictive_band
from bnnexp.report.methods import style_of, styles_of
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
    panels,
)
from bnnexp.report.words import activation_label, by_verdict
from bnnexp.runner.tables import Tables, select

COLOURS = BLUE, GREEN, VERMILION, ORANGE, PURPLE, SKY, GREY  # of the problems, in their order
DASHES = {"relu": "-", "tanh": "--", "gelu": "-.", "sigmoid": ":"}
DISTANCE = "probability misplaced"


def _curve(axes: Axes, rows: pd.DataFrame, axis: str, values: pd.Series, **style: Any) -> None:
    """The means over repeats. A cell with no mixed reference breaks the line."""
    means, converged = values.groupby(rows[axis]).mean(), rows.groupby(axis).converged.all()
    axes.plot(means, linewidth=1.2, markersize=4, **style)
    axes.plot(means[~converged], style["marker"], markersize=4, mfc="white", color=style["color"])


def _style(config: Config, series: Series) -> dict[str, Any]:
    problems = dict.fromkeys(own.problem for own in config.all_series)
    colour = dict(zip(problems, cycle(COLOURS), strict=False))[series.problem]
    marker = "s" if series.networks == "equal_weights" else "o"
    return {"color": colour, "linestyle": DASHES[series.activation], "marker": marker, "label": label(series)}


def _axes_of_distance(axes: Axes, axis: str, places: pd.Series) -> None:
    """Both axes. The distances lie orders of magnitude apart."""
    if axis == "depth":
        depth_axis(axes, places)
    else:
        axes.set(xscale="log", xlabel="width", xlim=(places.min() / 1.5, places.max() * 1.5))
        axes.set_xticks(ticks := sorted(set(places)), list(map(str, ticks)))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set(yscale="log", ylim=(5e-4, 1))
    axes.yaxis.set(major_formatter=lambda share, _: f"{100 * share:g}%", minor_formatter=NullFormatter())


def _floor(axes: Axes, rows: pd.DataFrame, axis: str) -> None:
    floors = rows.groupby(axis).prediction_floor.mean()
    axes.fill_between(floors.index, 1e-6, floors, color="0.87", linewidth=0, label="noise floor")


def _captions(config: Config, tables: Tables) -> dict[str, Any]:
    """The values that every caption may use."""
    mixed = tables["references"].reference == "mixed"
    return {"config": config, "unmixed": (~mixed).sum(), "references": len(mixed)}


def _verdicts(claims: dict[str, Claim], rule: Rule) -> str:
    counts = tally(claims, rule)
    words = {"supported": "better", "contradicted": "worse", "inconclusive": "unclear"}
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in words.items() if counts[verdict])


def _least_over_floor(rows: pd.DataFrame) -> float:
    """The series' floors differ tenfold, so no one line could stand for them."""
    means = rows.groupby([*CELL, "region"])[["prediction_distance", "prediction_floor"]].mean()
    return (means.prediction_distance / means.prediction_floor).min()


def headline(config: Config, tables: Tables) -> CaptionedFigure:
    deep, wide = config.along("depth"), config.along("width")
    claims = {claim.id: claim for claim in check(config, tables)}
    fits = select(tables["distances"], method=MEANFIELD).query("depth > 0")
    least = fits.prediction_distance.min()
    figure, [row] = page_panels(1, 2 * bool(deep) + bool(wide), 3.5)
    for axes, (region, words), rule in zip(
        row[: 2 * bool(deep)], REGION_NAMES.items(), (ON_DATA, AWAY), strict=False
    ):
        each = [rows_of(tables, series, method=MEANFIELD, region=region) for series in deep]
        for series, rows in zip(deep, each, strict=True):
            _curve(axes, rows, "depth", rows.prediction_distance, **_style(config, series))
        _axes_of_distance(axes, "depth", pd.concat(each).depth)
        axes.set_ylim(bottom=np.nan_to_num(least, nan=1e-3) / 1.5)
        axes.set_title(f"Does depth help\n{words}?\n{_verdicts(claims, rule)}")
        if pd.concat(each).prediction_distance.isna().all():
            axes.text(0.5, 0.5, "not measured", color=GREY, ha="center", transform=axes.transAxes)
        row[0].set_ylabel(f"{DISTANCE} by mean-field")
    for series in wide:
        own, prior = (
            rows_of(tables, series, method=method, region="data") for method in (MEANFIELD, CONTROL)
        )
        moved = own.distance_from_prior / prior.prediction_distance.to_numpy()
        _curve(row[-1], own, "width", moved, **_style(config, series))
        _axes_of_distance(row[-1], "width", own.width)
    if wide:
        found = by_verdict(width_verdict(config, claims), "yes", "no", "undecided")
        row[-1].set(
            yscale="linear", ylim=(0, 1.1), title=f"Do wider networks\nignore the data more?\n{found}"
        )
        row[-1].set_ylabel("distance from prior (NUTS = 100%)")
        row[-1].yaxis.set_major_formatter(PercentFormatter(1))
    legend(*row, side="lower", ncols=2)
    return PROSE.figure(
        "function_space_headline",
        figure,
        ("distances", "series", "references"),
        (ON_DATA.id, AWAY.id, WIDTH.id),
        over_floor=_least_over_floor(fits),
        **_captions(config, tables),
    )


def _band_panel(axes: Axes, tables: Tables, cell: dict[Any, Any]) -> None:
    exact, own = (select(tables["bands"], method=method, **cell) for method in (REFERENCE, MEANFIELD))
    for side in (-2, 2):
        axes.plot(exact.x, exact["mean"] + side * exact.sd, color="black", linewidth=0.7, label="NUTS")
    predictive_band(axes, own.x, own["mean"], own.sd, style_of(MEANFIELD).colour, "mean-field")
    points = select(tables["points"], problem=cell["problem"])
    axes.plot(points.x, points.y, "k.", markersize=2.5)
    fit = select(tables["distances"], method=MEANFIELD, repeat=0, **cell).set_index("region")
    data, away = fit.prediction_distance[list(REGION_NAMES)]
    status = f"{data:.0%} on the data" + (f", {away:.0%} away from it" if pd.notna(away) else "")
    status = status if len(exact) else "the chains did not mix"
    network = f"{activation_label(cell['activation'])}, depth {cell['depth']}, width {cell['width']:,}"
    axes.set(title=f"{network}\n{status}{'' if fit.converged.all() else ' (not converged)'}", xmargin=0)


def bands(config: Config, tables: Tables) -> CaptionedFigure:
    chosen = [series for series in config.all_series if series.problem in set(tables["points"].problem)]
    figure, grid = page_panels(len(chosen), 2, 0.7 + 1.55 * len(chosen), sharex="row", sharey="row")
    for line, series in zip(grid, chosen, strict=True):
        cells = select(tables["series"], series=series.name).set_index(series.axis, drop=False)
        for axes, end in zip(line, ends_of(tables, series), strict=True):
            _band_panel(axes, tables, cells.loc[end, CELL].to_dict())
        line[0].set_ylabel("y")
    for axes in grid[-1]:
        axes.set_xlabel("x")
    legend(grid[0, 0])
    return PROSE.figure("function_space_bands", figure, ("bands", "points", "distances"), config=config)


def methods(config: Config, tables: Tables) -> CaptionedFigure:
    chosen = config.all_series
    across, styles = min(2, len(chosen)), styles_of(tables["distances"].method)
    figure, grid = panels(
        math.ceil(len(chosen) / across), 2 * across, (2.4, 2.1 + 0.6 / len(chosen)), sharey=True
    )
    for pair, series in zip(grid.reshape(-1, 2), chosen, strict=False):
        title = label(series).replace(" (", "\n(") if series.networks == "equal_weights" else label(series)
        for axes, (region, words) in zip(pair, REGION_NAMES.items(), strict=True):
            rows = rows_of(tables, series, region=region)
            _floor(axes, rows, series.axis)
            for method, own in rows.groupby("method", sort=False):
                name, colour, marker = styles[str(method)]
                dashes = "-" if own[series.axis].nunique() == rows[series.axis].nunique() else ":"
                line = {"color": colour, "marker": marker, "linestyle": dashes}
                _curve(axes, own, series.axis, own.prediction_distance, label=name, **line)
            _axes_of_distance(axes, series.axis, rows[series.axis])
            axes.set_title(f"{title}\n{words}", size="small")
    for axes in grid.flat[2 * len(chosen) :]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        axes.set_ylabel(DISTANCE)
    grid[0, 0].add_line(open_point("not converged"))
    legend(*grid.flat, ncols=2 + across + across // 2)
    sources, claims = ("distances", "series", "references"), (GAIN.id, NOT_PRIOR.id)
    return PROSE.figure("function_space_methods", figure, sources, claims, **_captions(config, tables))


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield headline(config, tables)
    if "bands" in tables:
        yield bands(config, tables)
    yield methods(config, tables)
