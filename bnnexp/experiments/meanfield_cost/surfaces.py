"""What each method predicts over one or two features."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.report.methods import style_of
from bnnexp.report.style import BLUE, COLOURS, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables

SOURCES = ("surface", "points", "axes")
MAX_TICKS, MAX_ACROSS = 12, 4


def _short(text: Any, length: int = 30) -> str:
    text = str(text)
    return text if len(text) <= length else text[: length - 1] + "…"


def _axis(tables: Tables, axis: str) -> tuple[str, list[str]]:
    """A column's name, and its labels if it holds categories."""
    rows = tables["axes"][tables["axes"].axis == axis]
    return _short(rows.column.iloc[0]), [str(label) for label in rows.label[rows.code >= 0]]


def _name_axis(axis: Any, name: str, labels: list[str]) -> None:
    axis.set_label_text(name)
    if labels:
        step = -(-len(labels) // MAX_TICKS)
        slant = 90 if axis.axis_name == "x" and len(labels) > 2 else 0
        axis.set_ticks(
            range(0, len(labels), step), [_short(label, 12) for label in labels[::step]], rotation=slant
        )


def _grid(tables: Tables, has_depths: bool) -> tuple[Figure, NDArray[Any], list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each depth and method, with its part of the table. Each depth starts a row."""
    table = tables["surface"]
    depths, methods = table.depth.unique(), table.method.unique()
    each = -(-len(methods) // MAX_ACROSS)
    across, down = -(-len(methods) // each), each * len(depths)
    figure, grid = page_panels(down, across, 0.6 + down * (0.3 + 3.6 / across), sharex=True, sharey=True)
    parts = []
    for row, depth in zip(grid.reshape(len(depths), -1), depths, strict=True):
        for axes, method in zip_longest(row, methods):
            if (part := table[(table.depth == depth) & (table.method == method)]).empty:
                axes.set_axis_off()
            else:
                axes.set_title(
                    _short(style_of(method).label, 20) + f"\ndepth {depth}" * has_depths, size="small"
                )
                parts.append((axes, part))
    for axes in grid[-1]:
        _name_axis(axes.xaxis, *_axis(tables, "x1"))
    return figure, grid, parts


def _class_colours(codes: Any) -> list[str]:
    return [COLOURS[int(code) % len(COLOURS)] for code in codes]


def _class_legend(figure: Figure, axes: Axes, target: str, labels: list[str]) -> None:
    if 0 < len(labels) <= len(COLOURS):
        handles = [axes.scatter([], [], 16, colour) for colour in _class_colours(range(len(labels)))]
        names = [_short(label, 16) for label in labels]
        figure.legend(handles, names, title=target, loc="outside upper center", ncols=min(len(labels), 4))


def bands(tables: Tables, has_depths: bool) -> Iterator[CaptionedFigure]:
    figure, grid, parts = _grid(tables, has_depths)
    points, (target, labels) = tables["points"], _axis(tables, "y")
    for axes, part in parts:
        curves = [part[part.label.astype(str) == label] for label in labels] or [part]
        for curve, colour in zip(curves, _class_colours(range(len(curves))), strict=True):
            shades = {"epistemic_sd": 0.35} if labels else {"epistemic_sd": 0.35, "sd": 0.15}
            for column, alpha in shades.items():
                low, high = curve["mean"] - 2 * curve[column], curve["mean"] + 2 * curve[column]
                low, high = (low.clip(0, 1), high.clip(0, 1)) if labels else (low, high)
                axes.fill_between(curve.x1, low, high, color=colour, alpha=alpha, linewidth=0)
            axes.plot(curve.x1, curve["mean"], color=colour, linewidth=1.2)
        if labels:
            rug = -0.05 - 0.12 * points.y / len(labels)
            axes.scatter(points.x1, rug, 10, _class_colours(points.y), marker="|", linewidths=0.6)
        else:
            axes.scatter(points.x1, points.y, 3, "black", alpha=0.5, linewidths=0, rasterized=True)
    for axes in grid[:, 0]:
        axes.set_ylabel("probability ± 2 sd" if labels else target)
    _class_legend(figure, grid[0, 0], target, labels)
    if not labels:
        patches = [
            grid[0, 0].fill_between([], [], color=BLUE, alpha=alpha, linewidth=0) for alpha in (0.45, 0.15)
        ]
        figure.legend(patches, ["function ± 2 sd", "with noise ± 2 sd"], loc="outside upper center", ncols=2)
    yield PROSE.figure("meanfield_cost_bands", figure, SOURCES)


def _map(tables: Tables, has_depths: bool, column: str, colours: str, norm: Normalize, bar: str) -> Figure:
    figure, grid, parts = _grid(tables, has_depths)
    points, (target, labels) = tables["points"], _axis(tables, "y")
    dots = _class_colours(points.y) if labels else "black"
    for axes, part in parts:
        values = part.pivot(index="x2", columns="x1", values=column).astype(float)
        mesh = axes.pcolormesh(values.columns, values.index, values, cmap=colours, norm=norm, rasterized=True)
        axes.scatter(points.x1, points.x2, 4, dots, edgecolors="white", linewidths=0.2, rasterized=True)
    for axes in grid[:, 0]:
        _name_axis(axes.yaxis, *_axis(tables, "x2"))
    figure.colorbar(mesh, ax=grid, label=bar, shrink=min(1.0, 2 / len(grid)), aspect=25)
    _class_legend(figure, grid[0, 0], target, labels)
    return figure


def surfaces(tables: Tables, has_depths: bool) -> Iterator[CaptionedFigure]:
    table, (target, labels) = tables["surface"], _axis(tables, "y")
    if len(labels) == 2:
        colours, norm, bar = "RdBu_r", Normalize(0, 1), f"probability of {_short(labels[1], 16)}"
    elif labels:
        colours, norm, bar = "Greys", Normalize(0, 1), "probability of the likeliest class"
    else:
        low, high = np.nan_to_num([table["mean"].min(), table["mean"].max()])
        colours, norm, bar = "viridis", Normalize(low, high), target
    yield PROSE.figure(
        "meanfield_cost_surfaces", _map(tables, has_depths, "mean", colours, norm, bar), SOURCES
    )
    top = float(np.nan_to_num(table.epistemic_sd.max())) or 1.0
    unit = "of probability" if labels else f"of {target}"
    yield PROSE.figure(
        "meanfield_cost_uncertainty",
        _map(tables, has_depths, "epistemic_sd", "Purples", Normalize(0, top), f"epistemic sd {unit}"),
        SOURCES,
    )
