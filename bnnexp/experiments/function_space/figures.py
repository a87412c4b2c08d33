"""The headline, the bands that show what its distances mean, and every method beside the controls."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, NullLocator, PercentFormatter

from bnnexp.claims import Claim, Rule
from bnnexp.experiments.function_space.answer import tally
from bnnexp.experiments.function_space.claims import AWAY, GAIN, ON_DATA, WIDTH, check
from bnnexp.experiments.function_space.config import PROBLEMS, Config, Series
from bnnexp.experiments.function_space.views import CELL, REGION_NAMES, ends_of, label, rows_of
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.report.axes import depth_axis, legend, open_point, predictive_band
from bnnexp.report.methods import style_of
from bnnexp.report.style import BLUE, GREEN, ORANGE, PURPLE, VERMILION, CaptionedFigure, page_panels, panels
from bnnexp.report.words import activation_label, by_verdict
from bnnexp.runner.tables import Tables, select

COLOURS = dict(zip(PROBLEMS, (BLUE, GREEN, VERMILION, ORANGE, PURPLE), strict=True))
DISTANCE = "probability misplaced"
MEANING = (
    "A distance is the total variation from NUTS's predictions on the same network: the share of probability "
    "that the two place differently, averaged over rows."
)


def _settings(config: Config) -> str:
    return (
        f"The paper has no such experiment. Networks have a width of {config.width}, or about "
        f"{config.weights:,} weights where their count is fixed. The prior's variance is "
        f"{config.prior_scale**2:.2g}/fan-in, and 1 where it is the paper's."
    )


def _curve(axes: Axes, rows: pd.DataFrame, axis: str, values: pd.Series, **style: Any) -> None:
    """The means over repeats. A cell with no mixed reference breaks the line."""
    means, converged = values.groupby(rows[axis]).mean(), rows.groupby(axis).converged.all()
    axes.plot(means, linewidth=1.2, markersize=4, **style)
    axes.plot(means[~converged], style["marker"], markersize=4, mfc="white", color=style["color"])


def _style(series: Series) -> dict[str, Any]:
    dashes = "--" if series.activation == "tanh" else "-"
    marker = "s" if series.networks == "equal_weights" else "o"
    return {"color": COLOURS[series.problem], "linestyle": dashes, "marker": marker, "label": label(series)}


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


def _caveats(tables: Tables) -> str:
    mixed = tables["references"].reference == "mixed"
    left_out = f" {(~mixed).sum()} of {len(mixed)} references did not mix, and are left out."
    return "A hollow marker has a fit that did not converge." + ("" if mixed.all() else left_out)


def _verdicts(claims: dict[str, Claim], rule: Rule) -> str:
    counts = tally(claims, rule)
    words = {"supported": "better", "contradicted": "worse", "inconclusive": "unclear"}
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in words.items() if counts[verdict])


def _floors(rows: pd.DataFrame) -> str:
    """The series' floors differ tenfold, so no one line could stand for them."""
    means = rows.groupby([*CELL, "region"])[["prediction_distance", "prediction_floor"]].mean().dropna()
    least = (means.prediction_distance / means.prediction_floor).min()
    return f" Every distance is at least {least:.1f} times its noise floor." if len(means) else ""


def headline(config: Config, tables: Tables) -> CaptionedFigure:
    deep, wide = config.along("depth"), config.along("width")
    claims = {claim.id: claim for claim in check(config, tables)}
    fits = tables["distances"].query("method == 'meanfield' and depth > 0")
    least = fits.prediction_distance.min()
    figure, [row] = page_panels(1, 2 * bool(deep) + bool(wide), 3.5)
    for axes, (region, words), rule in zip(
        row[: 2 * bool(deep)], REGION_NAMES.items(), (ON_DATA, AWAY), strict=False
    ):
        each = [rows_of(tables, series, method="meanfield", region=region) for series in deep]
        for series, rows in zip(deep, each, strict=True):
            _curve(axes, rows, "depth", rows.prediction_distance, **_style(series))
        _axes_of_distance(axes, "depth", pd.concat(each).depth)
        axes.set_ylim(bottom=np.nan_to_num(least, nan=1e-3) / 1.5)
        axes.set_title(f"Does depth help\n{words}?\n{_verdicts(claims, rule)}")
        row[0].set_ylabel(f"{DISTANCE} by mean-field")
    for series in wide:
        own, prior = (
            rows_of(tables, series, method=method, region="data") for method in ("meanfield", CONTROL)
        )
        moved = own.distance_from_prior / prior.prediction_distance.to_numpy()
        _curve(row[-1], own, "width", moved, **_style(series))
        _axes_of_distance(row[-1], "width", own.width)
    if wide:
        found = by_verdict(claims[WIDTH.id], "yes", "no", "undecided")
        row[-1].set(
            yscale="linear", ylim=(0, 1.1), title=f"Do wider networks\nignore the data more?\n{found}"
        )
        row[-1].set_ylabel("distance from prior (NUTS = 100%)")
        row[-1].yaxis.set_major_formatter(PercentFormatter(1))
    legend(*row, side="lower", ncols=2)
    return CaptionedFigure(
        "function_space_headline",
        figure,
        "How near mean-field's predictions are to the posterior's, against depth and width",
        f"If depth made mean-field accurate, the lines against depth would fall. {MEANING}{_floors(fits)} "
        "“On the data” means held-out rows. Each line is one series of networks, at a fixed width unless it "
        "says otherwise, and a title counts those in which the deepest network is significantly better or "
        "worse than the shallowest. Against width, 0% ignores the data. A point is a mean over draws of the "
        f"data. {_caveats(tables)}",
        ("distances", "series", "references"),
        "In deeper networks the mean-field approximation becomes less restrictive.",
        _settings(config),
        (ON_DATA.id, AWAY.id, WIDTH.id),
    )


def _band_panel(axes: Axes, tables: Tables, cell: dict[Any, Any]) -> None:
    exact, own = (select(tables["bands"], method=method, **cell) for method in (REFERENCE, "meanfield"))
    for side in (-2, 2):
        axes.plot(exact.x, exact["mean"] + side * exact.sd, color="black", linewidth=0.7, label="NUTS")
    predictive_band(axes, own.x, own["mean"], own.sd, style_of("meanfield").colour, "mean-field")
    axes.plot(tables["points"].x, tables["points"].y, "k.", markersize=2.5)
    fit = select(tables["distances"], method="meanfield", repeat=0, **cell).set_index("region")
    data, away = fit.prediction_distance[list(REGION_NAMES)]
    status = f"{data:.0%} on the data, {away:.0%} in the gap" if len(exact) else "the chains did not mix"
    network = f"{activation_label(cell['activation'])}, depth {cell['depth']}, width {cell['width']:,}"
    axes.set(title=f"{network}\n{status}{'' if fit.converged.all() else ' (not converged)'}", xmargin=0)


def bands(config: Config, tables: Tables) -> CaptionedFigure:
    chosen = [series for series in map(Series.named, config.series) if series.problem == "gap"]
    figure, grid = page_panels(len(chosen), 2, 0.7 + 1.55 * len(chosen), sharex=True, sharey="row")
    for line, series in zip(grid, chosen, strict=True):
        cells = select(tables["series"], series=series.name).set_index(series.axis, drop=False)
        for axes, end in zip(line, ends_of(tables, series), strict=True):
            _band_panel(axes, tables, cells.loc[end, CELL].to_dict())
        line[0].set_ylabel("y")
    for axes in grid[-1]:
        axes.set_xlabel("x")
    legend(grid[0, 0])
    return CaptionedFigure(
        "function_space_bands",
        figure,
        "What the distances mean, on the regression with a gap",
        "Each row has the two ends of a series, in the first repeat. The band is mean-field's mean and two "
        "standard deviations to either side, noise included, and the black lines are the edges of NUTS's. "
        f"The titles give mean-field's distances. {MEANING}",
        ("bands", "points", "distances"),
        settings=_settings(config),
    )


def methods(config: Config, tables: Tables) -> CaptionedFigure:
    chosen = list(map(Series.named, config.series))
    across = min(2, len(chosen))
    figure, grid = panels(
        math.ceil(len(chosen) / across), 2 * across, (2.4, 2.1 + 0.6 / len(chosen)), sharey=True
    )
    for pair, series in zip(grid.reshape(-1, 2), chosen, strict=False):
        title = label(series).replace(" (", "\n(") if series.networks == "equal_weights" else label(series)
        for axes, (region, words) in zip(pair, REGION_NAMES.items(), strict=True):
            rows = rows_of(tables, series, region=region)
            _floor(axes, rows, series.axis)
            for method, own in rows.groupby("method", sort=False):
                name, colour, marker = style_of(str(method))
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
    return CaptionedFigure(
        "function_space_methods",
        figure,
        "Every method's distance from NUTS, between the floor and the prior",
        f"{MEANING} A method at the floor cannot be told from NUTS, and one as high as the prior has learned "
        f"nothing. Dotted lines join a method that ran only at the two ends. {_caveats(tables)}",
        ("distances", "series", "references"),
        settings=_settings(config),
        claims=(GAIN.id, "prior_never_agrees"),
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield headline(config, tables)
    if "bands" in tables:
        yield bands(config, tables)
    yield methods(config, tables)
