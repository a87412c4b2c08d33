"""The distance from the reference against depth, and calibration."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from bnnexp.comparison.verdicts import ASPECTS, PREDICTION, SHIFTED, Aspect
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.surfaces import bands, surfaces
from bnnexp.experiments.meanfield_cost.verdicts import POOLED, pooled_depths
from bnnexp.report.axes import depth_axis, legend
from bnnexp.report.methods import look_of
from bnnexp.report.style import GREY, CaptionedFigure, panels
from bnnexp.runner.tables import Tables

TITLES = ("Held-out predictions", "Uncertainty on held-out rows", "Uncertainty on shifted rows")
MAX_PANELS_ACROSS = 4
MIN_JOINED_ROWS = 10


def _distance_panel(axes: Axes, summary: pd.DataFrame, aspect: Aspect) -> None:
    reference = summary[summary.method == "nuts"].set_index("depth")
    unmixed = reference["shifted_doubt" if aspect is SHIFTED else "doubt"].fillna("") != ""
    floor = reference[f"{aspect.name}_floor"]
    axes.bar(reference.index, floor, width=0.6, color="0.82", label="noise floor")
    axes.axhline(aspect.tolerance, color=GREY, linestyle="--", linewidth=1, label="tolerance")
    methods = summary.method[summary.method != "nuts"].unique()
    for index, method in enumerate(methods):
        fits = summary[summary.method == method].set_index("depth")
        label, colour, marker = look_of(method)
        x = fits.index + min(0.12, 0.6 / len(methods)) * (index - (len(methods) - 1) / 2)
        name = f"{aspect.name}_distance"
        axes.vlines(x, fits[f"{name}_low"], fits[f"{name}_high"], color=colour)
        axes.plot(x, fits[name], color=colour, marker=marker, markersize=5, linewidth=1, label=label)
        hollow = (unmixed[fits.index] | ~fits.converged.astype(bool)).to_numpy()
        axes.scatter(x[hollow], fits[name][hollow], 25, "white", marker=marker, edgecolors=colour, zorder=3)
    axes.scatter([], [], 25, "white", edgecolors=GREY, label="hollow: not converged")
    label = "total variation from NUTS" if aspect is PREDICTION else "relative error of epistemic sd"
    axes.set_ylabel(label)
    depth_axis(axes, reference.index)
    if pooled := pooled_depths(summary):
        axes.set_xticks(reference.index, [f"{d}\npooled" if d in pooled else str(d) for d in reference.index])


def _distances(summary: pd.DataFrame) -> CaptionedFigure:
    figure, [row] = panels(1, 3, size=(2.9, 2.9))
    for axes, aspect, title in zip(row, ASPECTS, TITLES, strict=True):
        _distance_panel(axes, summary, aspect)
        axes.set_title(title)
    tops = [axes.get_ylim()[1] * 1.05 for axes in row]
    for axes, top in zip(row, (tops[0], max(tops[1:]), max(tops[1:])), strict=True):
        axes.set_ylim(0, top)
    legend(row[0], ncols=5)
    return CaptionedFigure(
        "meanfield_cost_distance",
        figure,
        "The distance from the reference against depth",
        "How far each method is from NUTS on the same network, with 95% intervals over the test "
        "rows. Below the dashed line it agrees. The grey bars are the distance between two halves of the "
        "reference's chains, or from shorter chains if that is greater. A marker is hollow where the fit or "
        "the reference did not converge.",
        ("summary", "verdicts"),
    )


def _cost_panel(axes: Axes, rows: pd.DataFrame, aspect: Aspect) -> None:
    """The rows of one depth, the reference first."""
    reference = rows.iloc[0]
    untrusted = bool(rows["shifted_doubt" if aspect is SHIFTED else "doubt"].fillna("").iloc[0])
    axes.axhspan(0, reference[f"{aspect.name}_floor"], color="0.85", linewidth=0, label="noise floor")
    axes.axhline(aspect.tolerance, color=GREY, linestyle="--", linewidth=1, label="tolerance")
    axes.axvline(reference.gradients, color="black", linewidth=1, label="cost of NUTS")
    for _, fit in rows.iloc[1:].dropna(subset="gradients").iterrows():
        (label, colour, marker), name = look_of(fit.method), f"{aspect.name}_distance"
        axes.vlines(fit.gradients, fit[f"{name}_low"], fit[f"{name}_high"], color=colour)
        axes.scatter(fit.gradients, fit[name], 30, colour, marker=marker, label=label, zorder=3)
        if untrusted or not fit.converged:
            axes.scatter(fit.gradients, fit[name], 30, "white", marker=marker, edgecolors=colour, zorder=4)
    axes.scatter([], [], 25, "white", edgecolors=GREY, label="hollow: not converged")
    axes.set_xscale("log")
    # The default labels are mathematics, which the style leaves unparsed.
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())


def _costs(summary: pd.DataFrame) -> CaptionedFigure:
    depths = summary.depth.unique()
    figure, grid = panels(len(depths), 3, size=(2.9, 1.9 + 1.1 / len(depths)), sharex=True, sharey="col")
    for row, depth in zip(grid, depths, strict=True):
        pooled = ", pooled" if depth in pooled_depths(summary) else ""
        for axes, aspect in zip(row, ASPECTS, strict=True):
            _cost_panel(axes, summary[summary.depth == depth], aspect)
        row[0].set_ylabel(f"distance at depth {depth}{pooled}")
    low, high = np.log10(summary.gradients.agg(["min", "max"]))
    for top, bottom, title in zip(grid[0], grid[-1], TITLES, strict=True):
        top.set(title=title, ylim=(0, None))
        bottom.set(xlabel="gradients on all rows", xlim=(10 ** np.floor(low - 0.05), 10 ** (high + 0.2)))
    legend(grid[0, 0], ncols=5)
    return CaptionedFigure(
        "meanfield_cost_tradeoff",
        figure,
        "The distance from the reference against cost",
        "Each method's distance from NUTS against the gradients that it took, restarts included. Choose the "
        "leftmost filled marker that lies below the dashed line in the panels that matter to you. A full "
        "covariance also spends time outside its gradients; timing.csv has the seconds.",
        ("summary", "timing"),
    )


def _calibration(table: pd.DataFrame, classify: bool) -> CaptionedFigure:
    depths = table.depth.unique()
    across = min(len(depths), MAX_PANELS_ACROSS)
    size = (2.3, 2.7) if across > 1 else (3.6, 3.4)
    figure, grid = panels(-(-len(depths) // across), across, size=size, sharey=True)
    for axes, depth in zip(grid.flat, depths, strict=False):
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
        for method in table.method.unique():
            label, colour, marker = look_of(method)
            points = table[(table.depth == depth) & (table.method == method)]
            area = 4 + 36 * points.rows / max(1, table.rows.max()) if classify else 14
            joined = points[points.rows >= MIN_JOINED_ROWS]
            axes.plot(joined.stated, joined.observed, color=colour, linewidth=1)
            axes.scatter(points.stated, points.observed, area, colour, marker=marker, label=label)
        axes.set(title=f"depth {depth}", xlim=(0, 1.03), ylim=(-0.03, 1.03))
        axes.set_xlabel("stated top probability" if classify else "stated probability of interval")
    for axes in grid.flat[len(depths) :]:
        axes.set_axis_off()
    for axes in grid[:, 0]:
        axes.set_ylabel("share classified right" if classify else "share of targets inside")
    legend(grid[0, 0], ncols=min(2 * across, 4))
    see = (
        "Test rows in ten bins by the probability of their likeliest class; a larger marker holds more rows, "
        f"and lines join those with {MIN_JOINED_ROWS} or more."
        if classify
        else "How many test targets fall within each central interval of the predictive distribution."
    )
    return CaptionedFigure(
        "meanfield_cost_calibration",
        figure,
        "Calibration on the held-out rows",
        f"{see} A calibrated method follows the diagonal, and an overconfident one lies below it.",
        ("calibration",),
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    summary = tables["summary"]
    drawn = [_distances(summary), _calibration(tables["calibration"], classify="accuracy" in summary)]
    # A method need not count its gradients.
    if summary.gradients[summary.method != "nuts"].notna().any():
        drawn.insert(1, _costs(summary))
    if "surface" in tables:
        drawn += (surfaces if "x2" in tables["surface"] else bands)(tables)
    depths = ", ".join(map(str, sorted(pooled_depths(summary))))
    caveat = f" At depth {depths}, NUTS is pooled: many {POOLED}." if depths else ""
    return (replace(captioned, see=captioned.see + caveat) for captioned in drawn)
