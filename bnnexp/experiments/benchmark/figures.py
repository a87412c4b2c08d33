"""Distance against cost, and against a swept argument."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.ranking import DISTANCES, Board, Measure, geometric_mean
from bnnexp.report.axes import cost_axis, legend
from bnnexp.report.methods import MethodStyle, styles_of
from bnnexp.report.style import (
    GREY,
    LEGEND_INCHES,
    PROBLEM_COLOURS,
    TEXT_WIDTH,
    CaptionedFigure,
    page_panels,
)
from bnnexp.runner.tables import Tables, select

TITLES = ("Predictions on\nheld-out rows", "Uncertainty on\nheld-out rows", "Uncertainty away\nfrom the data")
MOST_SWEEPS = 4
PROBLEM_MARKERS = "osD^v<>ph"


def _distance_axis(axes: Axes, measure: Measure, shown: pd.Series) -> None:
    assert measure.aspect
    tolerance, shown = measure.aspect.tolerance, shown[np.isfinite(shown) & (shown > 0)]
    low, high = min([tolerance / 2, *(shown / 1.4)]), max([tolerance * 2, *(shown * 1.4)])
    axes.axhline(tolerance, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(yscale="log", ylim=(low, high))
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 3) if high < 1000 * low else (1,)), minor_locator=NullLocator()
    )


def _points(axes: Axes, x: Any, fits: pd.DataFrame, name: str, style: MethodStyle, line: str = "") -> None:
    axes.vlines(x, fits[f"{name}_low"], fits[f"{name}_high"], color=style.colour, linewidth=0.8)
    axes.plot(
        x,
        fits[name],
        color=style.colour,
        marker=style.marker,
        markersize=4,
        linestyle=line or "none",
        linewidth=0.9,
    )


def _cost_panels(figure: Figure, timed: bool, untimed: bool) -> list[tuple[Axes | None, Axes | None]]:
    """For each distance, axes of cost, and beside them a strip for the methods that have no seconds here."""
    ratios, found = [5] * timed + [4] * untimed, []
    for place, title in zip(figure.subfigures(1, len(DISTANCES), squeeze=False)[0], TITLES, strict=True):
        row = place.subplots(1, len(ratios), sharey=True, width_ratios=ratios, squeeze=False)[0]
        place.suptitle(title, size="medium")
        found.append((row[0] if timed else None, row[-1] if untimed else None))
    return found


def cost_figure(board: Board, name: str = "benchmark_cost") -> CaptionedFigure | None:
    fits = board.ranking[board.ranking.score.notna()]
    if fits.empty:
        return None
    styles = styles_of(fits.sort_values("published", kind="stable").label)
    timed, untimed = fits[fits.cpu_seconds.notna()], fits[fits.cpu_seconds.isna()].reset_index()
    columns = 2 if max(len(style.label) for style in styles.values()) > 24 else 4
    figure = Figure((TEXT_WIDTH, 2.5 + LEGEND_INCHES * -(-len(styles) // columns)), layout="constrained")
    for (costs, strip), measure in zip(
        _cost_panels(figure, len(timed) > 0, len(untimed) > 0), DISTANCES, strict=True
    ):
        if costs:
            for label, own in timed.groupby("label"):
                _points(costs, own.cpu_seconds, own, measure.column, styles[label])
            cost_axis(costs, timed.cpu_seconds)
            costs.set_xlabel("CPU seconds")
        if strip:
            for label, own in untimed.groupby("label"):
                _points(strip, own.index, own, measure.column, styles[label])
            strip.set(
                xticks=[0],
                xticklabels=[" "],
                xlim=(-1, len(untimed)),
                xlabel="published" if untimed.published.all() else "elsewhere",
            )
            strip.tick_params(left=not costs, bottom=False)
            strip.spines.left.set_visible(not costs)
        for axes in filter(None, (costs, strip)):
            axes.xaxis.label.set_fontsize("small" if costs and strip else "medium")
            _distance_axis(axes, measure, fits[measure.column])
    first = figure.axes[0]
    first.set_ylabel("distance from NUTS")
    handles = [
        first.plot([], [], color=colour, marker=marker, markersize=4, ls="")[0]
        for _, colour, marker in styles.values()
    ]
    figure.legend(handles, [own.label for own in styles.values()], loc="outside lower center", ncols=columns)
    drawn = PROSE.figure(
        "benchmark_cost",
        figure,
        ("results",),
        problems=board.settled(DISTANCES[0]),
        timed=len(timed),
        untimed=len(untimed),
        swept=fits.label.duplicated().any(),
        unranked=[*board.unranked, *board.ranking.method[board.ranking.score.isna()]],
        single=(board.references.groupby("problem").size() == 1).any(),
        unconverged=list(fits.method[~fits.converged.astype(bool)]),
    )
    return replace(drawn, name=name)


def _sweeps(board: Board) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each label and swept argument, with each method's value. Other arguments are at their best."""
    for label, fits in board.ranking[~board.ranking.published.astype(bool)].groupby("label", sort=False):
        given = {fit.method: json.loads(fit.arguments or "{}") for fit in fits.itertuples()}
        best = next(iter(given.values()))
        for name in best:
            values = {method: own[name] for method, own in given.items() if own | {name: best[name]} == best}
            if len(values) > 1:
                yield label, name, values


def _places(axes: Axes, values: Mapping[str, Any]) -> dict[str, float]:
    """Sets the axis of an argument, and gives each method's place along it, from left to right."""
    numbers = all(type(value) in (int, float) for value in values.values())
    ordered = dict(sorted(values.items(), key=lambda item: item[1] if numbers else str(item[1])))
    least, most = (function(values.values()) if numbers else 0 for function in (min, max))
    if least > 0 and most >= 10 * least:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    places: dict[str, Any] = ordered if numbers else {method: place for place, method in enumerate(ordered)}
    if not numbers or len(values) <= 5:
        axes.set_xticks(
            list(places.values()), [f"{own:g}" if numbers else str(own) for own in ordered.values()]
        )
    return places


def _sweep_panel(axes: Axes, board: Board, measure: Measure, places: Mapping[str, float]) -> None:
    rows, name = board.results[board.results.method.isin(list(places))], measure.column
    shown, ends = [pd.Series(dtype=float)], [name, f"{name}_low", f"{name}_high"]
    for problem in board.settled(measure):
        each = [geometric_mean([select(rows, problem=problem, method=method)[name]]) for method in places]
        number, fits = board.problems.index(problem), pd.DataFrame(each, columns=ends)
        colour, marker = (own[number % len(own)] for own in (PROBLEM_COLOURS, PROBLEM_MARKERS))
        _points(axes, list(places.values()), fits, name, MethodStyle(problem, colour, marker), "-")
        axes.lines[-1].set_label(problem.replace("_", " "))
        shown.append(fits[name])
    _distance_axis(axes, measure, pd.concat(shown))


def _sweep_figure(board: Board) -> CaptionedFigure | None:
    if not (sweeps := list(_sweeps(board)) if len(board.ranking) else []):
        return None
    drawn, lines = sweeps[:MOST_SWEEPS], -(-len(board.problems) // 4)
    figure, grid = page_panels(len(drawn), len(DISTANCES), 0.4 + 1.9 * len(drawn) + LEGEND_INCHES * lines)
    for row, (label, name, values) in zip(grid, drawn, strict=True):
        for axes, measure in zip(row, DISTANCES, strict=True):
            _sweep_panel(axes, board, measure, _places(axes, values))
        row[0].set_ylabel("distance from NUTS")
        row[1].set_xlabel(f"{name} of {label}")
    for axes, title in zip(grid[0], TITLES, strict=True):
        axes.set_title(title)
    legend(*grid[0], side="lower", ncols=4)
    several = len({label for label, _, _ in sweeps}) < len(sweeps)
    return PROSE.figure(
        "benchmark_sweep", figure, ("results",), several=several, left_out=len(sweeps) - len(drawn)
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    board = Board.of(tables)
    yield from filter(None, [cost_figure(board), _sweep_figure(board)])
