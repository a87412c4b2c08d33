"""The distance from the reference against depth, and calibration."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from bnnexp.comparison.verdicts import ASPECTS, PREDICTION, SHIFTED, Aspect
from bnnexp.experiments.meanfield_cost import scores
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.surfaces import bands, surfaces
from bnnexp.experiments.meanfield_cost.views import UNITS, Outcome
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.axes import cost_axis, depth_axis, legend, open_point
from bnnexp.report.methods import styles_of
from bnnexp.report.style import GREY, LEGEND_INCHES, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables

TITLES = ("Predictions on\nheld-out rows", "Uncertainty on\nheld-out rows", "Uncertainty on\nshifted rows")
MEASURES = {own.name: "total variation" if own is PREDICTION else "relative error of sd" for own in ASPECTS}
MAX_PANELS_ACROSS = 4
MIN_JOINED_ROWS = 10


def _distance_panel(axes: Axes, outcome: Outcome, aspect: Aspect, has_depths: bool) -> None:
    summary, reference = outcome.summary, outcome.references
    unmixed = reference["shifted_doubt" if aspect is SHIFTED else "doubt"].fillna("") != ""
    floor = reference[f"{aspect.name}_floor"]
    axes.bar(reference.index, floor, width=0.6, color="0.82", label="noise floor")
    axes.axhline(aspect.tolerance, color=GREY, linestyle="--", linewidth=1, label="tolerance")
    methods = styles_of(summary.method[summary.method != REFERENCE])
    for index, (method, (label, colour, marker)) in enumerate(methods.items()):
        fits = summary[summary.method == method].set_index("depth")
        x = fits.index + min(0.12, 0.6 / len(methods)) * (index - (len(methods) - 1) / 2)
        name = f"{aspect.name}_distance"
        axes.vlines(x, fits[f"{name}_low"], fits[f"{name}_high"], color=colour)
        axes.plot(x, fits[name], color=colour, marker=marker, markersize=4, linewidth=1, label=label)
        hollow = (unmixed[fits.index] | ~fits.converged.astype(bool)).to_numpy()
        axes.scatter(x[hollow], fits[name][hollow], 16, "white", marker=marker, edgecolors=colour, zorder=3)
    axes.add_line(open_point("not converged", markersize=5))
    axes.set_ylabel(MEASURES[aspect.name])
    depth_axis(axes, reference.index)
    pooled = outcome.pooled_depths
    axes.set_xticks(
        reference.index, [str(depth) * has_depths + "*" * (depth in pooled) for depth in reference.index]
    )
    axes.set_xlabel(", ".join(["hidden layers"] * has_depths + ["* pooled"] * bool(pooled)))


def _legend_inches(methods: int) -> float:
    """Of a legend in four columns, with three entries beside the methods'."""
    return LEGEND_INCHES * -(-(methods + 3) // 4)


def _distances(outcome: Outcome, has_depths: bool) -> CaptionedFigure:
    figure, [row] = page_panels(1, 3, 2.2 + _legend_inches(outcome.summary.method.nunique()))
    for axes, aspect, title in zip(row, ASPECTS, TITLES, strict=True):
        _distance_panel(axes, outcome, aspect, has_depths)
        axes.set_title(title)
    tops = [axes.get_ylim()[1] * 1.05 for axes in row]
    for axes, top in zip(row, (tops[0], max(tops[1:]), max(tops[1:])), strict=True):
        axes.set_ylim(0, top)
    legend(row[0], ncols=4)
    return PROSE.figure("meanfield_cost_distance", figure, ("summary", "verdicts"))


def _cost_panel(axes: Axes, outcome: Outcome, depth: int, aspect: Aspect) -> None:
    summary = outcome.summary
    rows, cost, styles = summary[summary.depth == depth], outcome.currency, styles_of(summary.method)
    reference = rows.iloc[0]
    untrusted = bool(rows["shifted_doubt" if aspect is SHIFTED else "doubt"].fillna("").iloc[0])
    axes.axhspan(0, reference[f"{aspect.name}_floor"], color="0.85", linewidth=0, label="noise floor")
    axes.axhline(aspect.tolerance, color=GREY, linestyle="--", linewidth=1, label="tolerance")
    axes.axvline(reference[cost], color="black", linewidth=1, label="cost of NUTS")
    for _, fit in rows.iloc[1:].dropna(subset=cost).iterrows():
        (label, colour, marker), name = styles[fit.method], f"{aspect.name}_distance"
        axes.vlines(fit[cost], fit[f"{name}_low"], fit[f"{name}_high"], color=colour)
        axes.scatter(fit[cost], fit[name], 20, colour, marker=marker, label=label, zorder=3)
        if untrusted or not fit.converged:
            axes.scatter(fit[cost], fit[name], 20, "white", marker=marker, edgecolors=colour, zorder=4)
    axes.add_line(open_point("not converged", markersize=5))
    cost_axis(axes, summary[cost], EngFormatter(sep="") if cost == "gradients" else "{x:g}")


def _costs(outcome: Outcome, has_depths: bool) -> CaptionedFigure:
    summary = outcome.summary
    depths, unit = summary.depth.unique(), UNITS[outcome.currency]
    height = 0.9 + 1.25 * len(depths) + _legend_inches(summary.method.nunique())
    figure, grid = page_panels(len(depths), 3, height, sharex=True, sharey="col")
    for row, depth in zip(grid, depths, strict=True):
        for axes, aspect in zip(row, ASPECTS, strict=True):
            _cost_panel(axes, outcome, depth, aspect)
        pooled = "\n(pooled reference)" * (depth in outcome.pooled_depths)
        row[0].set_ylabel(f"distance{f', depth {depth}' * has_depths}{pooled}")
    for top, bottom, title in zip(grid[0], grid[-1], TITLES, strict=True):
        top.set(title=title, ylim=(0, None))
        bottom.set_xlabel(unit)
    legend(*grid[:, 0], ncols=4)
    tables = "summary", "timing"
    return PROSE.figure("meanfield_cost_tradeoff", figure, tables, unit=unit, currency=outcome.currency)


def _calibration(table: pd.DataFrame, classify: bool, has_depths: bool) -> CaptionedFigure:
    depths = table.depth.unique()
    across = min(len(depths), MAX_PANELS_ACROSS)
    down, styles = -(-len(depths) // across), styles_of(table.method)
    height = down * min(2.8, 0.5 + 5 / across) + _legend_inches(len(styles))
    figure, grid = page_panels(down, across, height, sharey=True)
    for axes, depth in zip(grid.flat, depths, strict=False):
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
        for method, (label, colour, marker) in styles.items():
            points = table[(table.depth == depth) & (table.method == method)]
            area = 3 + 24 * points.rows / max(1, table.rows.max()) if classify else 8
            joined = points[points.rows >= MIN_JOINED_ROWS]
            axes.plot(joined.stated, joined.observed, color=colour, linewidth=1)
            axes.scatter(points.stated, points.observed, area, colour, marker=marker, label=label)
        axes.set(title=f"depth {depth}" * has_depths, xlim=(0, 1.03), ylim=(-0.03, 1.03), aspect=1)
    figure.supxlabel(
        f"stated probability of the {'likeliest class' if classify else 'interval'}", size="medium"
    )
    for axes in grid.flat[len(depths) :]:
        axes.set_axis_off()
    for axes in grid[:, 0]:
        axes.set_ylabel("share classified right" if classify else "share of targets inside")
    legend(grid[0, 0], ncols=4)
    return PROSE.figure(
        "meanfield_cost_calibration", figure, ("calibration",), classify=classify, joined=MIN_JOINED_ROWS
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    summary, has_depths = tables["summary"], config.has_depths
    calibration = _calibration(tables["calibration"], "accuracy" in summary, has_depths)
    if not config.has_reference:
        return iter([scores.figure(summary, summary.depth.nunique() > 1), calibration])
    outcome = Outcome.of(tables)
    drawn = [_distances(outcome, has_depths)]
    # A method need not count its gradients.
    if summary[outcome.currency][summary.method != REFERENCE].notna().any():
        drawn.append(_costs(outcome, has_depths))
    drawn.append(calibration)
    if "surface" in tables:
        drawn += (surfaces if "x2" in tables["surface"] else bands)(tables, has_depths)
    caveat = PROSE.text("pooled_caveat", pooled=outcome.pooled_depths, has_depths=has_depths)
    return (replace(captioned, see=f"{captioned.see} {caveat}".strip()) for captioned in drawn)
