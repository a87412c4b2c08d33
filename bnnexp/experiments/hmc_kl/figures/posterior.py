"""The KL of the posterior itself against depth, from chains that can mix."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures import parts
from bnnexp.experiments.hmc_kl.figures.parts import look
from bnnexp.experiments.hmc_kl.words import ACCURACIES, PROSE, activation, control
from bnnexp.report.axes import depth_axis, open_point
from bnnexp.report.methods import style_of
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _curve(axes: Axes, rows: pd.DataFrame, column: str, high: str, style: dict[str, Any]) -> None:
    """Rows of `gate`. The line joins only the depths that pass."""
    rows = rows.set_index("depth")
    values, colour = rows[column], style["color"]
    axes.plot(rows.index, values.where(rows.passed), color=colour, linewidth=1.2)
    axes.errorbar(rows.index, values, rows[high] - values, fmt="none", color=colour, capsize=3, linewidth=0.9)
    parts.points(axes, values, rows.passed, style)


def _from_zero(axes: Axes) -> None:
    low, high = axes.dataLim.intervaly
    if np.isfinite(high) and high > 0:
        axes.set_ylim(min(0, 1.08 * low), 1.08 * high)


def _accuracies(axes: Axes, gate: pd.DataFrame) -> None:
    """A point for each row of `gate`, and a line through the means."""
    methods = "nuts", "full", "meanfield", "prior"
    for (column, whose), method in zip(ACCURACIES.items(), methods, strict=True):
        _, colour, marker = style_of(method)
        axes.plot(gate.groupby("depth")[column].mean(), color=colour, linewidth=0.8)
        axes.plot(gate.depth, gate[column], marker, color=colour, mfc="none", ms=4.5, label=whose)
    depth_axis(axes, gate.depth)
    axes.set_ylim(0, 1.05)


def three_measures(config: Config, tables: Tables) -> CaptionedFigure:
    gate = select(tables["gate"], protocol="full_size")
    papers = select(tables["gate"][tables["gate"].slope.isin(gate.slope)], protocol="paper")
    short = select(tables["kl"][tables["kl"].slope.isin(gate.slope)], protocol="paper", fit="dominant")
    classifies = bool(gate.accuracy_full.notna().any())
    figure, (row, *below) = page_panels(
        1 + classifies, 3 if len(short) else 2, 2.9 + 1.7 * classifies, height_ratios=[3, 2][: 1 + classifies]
    )
    whole, local = row[-2:]
    size = f"width {config.width} at every depth" if config.width else "a fixed parameter count"
    styles = {slope: look(index) for index, slope in enumerate(sorted(set(gate.slope)))}
    handles = []
    for slope, rows in gate.groupby("slope"):
        _curve(whole, rows, "kl_symmetric", "symmetric_high", styles[slope])
        _curve(local, rows, "kl_local", "local_high", styles[slope])
        handles.append(Line2D([], [], **styles[slope], label=f"{activation(config, slope)}, {size}"))
    for slope, rows in short.groupby("slope"):
        passed = select(papers, slope=slope).set_index("depth").passed
        parts.mean_and_error(row[0], rows, passed, styles[slope])
        row[0].set_title("The paper's estimate")
    whole.set_title("The whole posterior")
    local.set_title("Near one draw")
    for axes in row:
        depth_axis(axes, gate.depth if axes in (whole, local) else short.depth)
        _from_zero(axes)
    row[0].set_ylabel(parts.KL_LABEL)
    for *controls, corner in below:
        for axes, rows in zip(controls[::-1], (gate, papers), strict=False):
            _accuracies(axes, rows)
        controls[0].set_ylabel("accuracy of a draw")
        corner.set_axis_off()
        corner.legend(*controls[0].get_legend_handles_labels(), title="draws from", loc="center")
    handles.append(open_point("chains too short or not mixed", ms=parts.MARKER_SIZE))
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return PROSE.figure(
        "hmc_kl_full_size",
        figure,
        ("gate", "kl", "chains"),
        ("fits_predict_full_size",),
        has_estimate=not short.empty,
        departs=bool(config.departures),
        rhat=gate.weights_rhat.max(),
        control=control(gate),
        repeats=gate.repeats.max(),
    )
