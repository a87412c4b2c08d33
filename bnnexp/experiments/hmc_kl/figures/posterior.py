"""The KL of the posterior itself against depth, from chains that can mix."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures import parts
from bnnexp.experiments.hmc_kl.figures.parts import departures, look
from bnnexp.experiments.hmc_kl.words import ACCURACIES, PRIOR_NAMES, PROTOCOL_NAMES, activation, control
from bnnexp.report.axes import depth_axis, open_point
from bnnexp.report.methods import style_of
from bnnexp.report.style import CaptionedFigure, page_panels, panels
from bnnexp.report.words import span
from bnnexp.runner.tables import Tables, select

PAPER = "The KL falls as networks of about 1,000 weights get deeper, to less than half."


def _untrusted() -> Line2D:
    return open_point("chains too short or not mixed", ms=parts.MARKER_SIZE)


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


def _bars(gate: pd.DataFrame) -> str:
    repeats = gate.repeats.max()
    return f"Bars are 95% intervals over {repeats} chains." if repeats > 1 else "Each point has one chain."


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
    gate = tables["gate"][tables["gate"].protocol.isin(["full_size", "one_width"])]
    papers = select(tables["gate"][tables["gate"].slope.isin(gate.slope)], protocol="paper")
    short = select(tables["kl"][tables["kl"].slope.isin(gate.slope)], protocol="paper", fit="dominant")
    controlled = bool(gate.accuracy_full.notna().any())
    figure, (row, *below) = page_panels(
        1 + controlled, 3 if len(short) else 2, 2.9 + 1.7 * controlled, height_ratios=[3, 2][: 1 + controlled]
    )
    whole, local = row[-2:]
    handles = []
    for index, ((protocol, slope), rows) in enumerate(gate.groupby(["protocol", "slope"])):
        _curve(whole, rows, "kl_symmetric", "symmetric_high", look(index))
        _curve(local, rows, "kl_local", "local_high", look(index))
        width = select(tables["chains"], protocol=protocol).width
        size = f"width {width.iloc[0]} at every depth" if width.nunique() == 1 else PROTOCOL_NAMES[protocol]
        handles.append(Line2D([], [], **look(index), label=f"{activation(slope)}, {size}"))
    # The paper's networks are full_size's, whose curves come first.
    for index, (slope, rows) in enumerate(short.groupby("slope")):
        style = look(sorted(set(gate.slope)).index(slope) if "full_size" in config.protocol else -1 - index)
        parts.mean_and_error(row[0], rows, select(papers, slope=slope).set_index("depth").passed, style)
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
    figure.legend(handles=[*handles, _untrusted()], loc="outside upper center", ncols=2)
    first = "The paper's estimate is Figure 6's, from fewer draws than weights. " if len(short) else ""
    return CaptionedFigure(
        "hmc_kl_full_size",
        figure,
        "Three KLs between mean-field and full-covariance Gaussians, against depth",
        see=f"Each panel has its own scale. {first}The whole posterior is fitted by one Gaussian, whose "
        "covariance is averaged over swaps of hidden units; the largest R-hat of a weight is "
        f"{gate.weights_rhat.max():.2f}. {control(gate)} Near one draw, the Gaussian has the posterior's "
        f"Gauss-Newton curvature, which is nearer to what variational inference meets. {_bars(gate)} Open "
        "points say nothing about the posterior.",
        tables=("gate", "kl", "chains"),
        paper=PAPER,
        settings="Our trajectories are as long as the prior is wide. Neither they nor the two new measures "
        f"are in the paper.{departures(config)}",
        claims=("fits_predict_full_size", "fits_predict_one_width"),
    )


def small_networks(config: Config, tables: Tables) -> CaptionedFigure:
    gate, chains = (select(tables[name], protocol="controlled") for name in ("gate", "chains"))
    priors = gate.groupby("prior")
    controlled = bool(gate.accuracy_full.notna().any())
    figure, (row, *below) = panels(
        1 + controlled, len(priors), (max(3.5, 5.0 / len(priors)), 3.0 - 0.7 * controlled), sharey="row"
    )
    for controls in below:
        for axes, (_, rows) in zip(controls, priors, strict=True):
            _accuracies(axes, rows)
        controls[0].set_ylabel("accuracy of a draw")
        controls[0].legend(loc="lower center", ncols=2)
    for axes, (prior, rows) in zip(row, priors, strict=True):
        _curve(axes, rows, "kl_symmetric", "symmetric_high", look(0))
        _curve(axes, rows[rows.halves_passed], "kl_halves", "halves_high", look(1))
        axes.set_title(f"ReLU, {span(chains['size'])} parameters, prior {PRIOR_NAMES[prior]}")
        depth_axis(axes, rows.depth)
    row[0].set(ylabel=parts.KL_LABEL, ylim=(np.fmin(0, 1.1 * gate.kl_symmetric.min()), None))
    handles = [] if gate.passed.all() else [_untrusted()]
    if gate.halves_passed.any():
        for index, way in enumerate(("with", "without")):
            handles.append(Line2D([], [], **look(index), label=f"{way} the symmetry"))
    if handles:
        figure.legend(handles=handles, loc="outside upper center", ncols=3)
    return CaptionedFigure(
        "hmc_kl_controlled",
        figure,
        "The price of mean-field in small networks",
        see="One Gaussian is fitted to the whole posterior, all symmetric copies of the network included, "
        f"and its KL is corrected for the finite number of draws. {control(gate)} {_bars(gate)} "
        "Any open point says nothing about the posterior.",
        tables=("gate", "kl", "chains"),
        paper=PAPER,
        settings=f"The networks are smaller than the paper's, and the chains can mix.{departures(config)}",
    )
