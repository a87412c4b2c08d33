"""What the figures of the KL against depth draw alike."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.report.style import COLOURS, GREY

KL_LABEL = "KL(mean-field ‖ full), nats"
MARKERS = "os^Dv"


def look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)], "ms": 4.5}


def points(axes: Axes, values: pd.Series, trusted: pd.Series, style: dict[str, Any]) -> None:
    """Both are indexed by depth. A point that is not trusted is left open."""
    for part, face in ((values[trusted], style["color"]), (values[~trusted], "white")):
        axes.plot(part.index, part, linestyle="none", markerfacecolor=face, zorder=3, **style)


def open_point(label: str) -> Line2D:
    return Line2D([], [], color=GREY, linestyle="none", marker="o", mfc="white", ms=4.5, label=label)


def mean_and_error(axes: Axes, rows: pd.DataFrame, trusted: pd.Series, style: dict[str, Any]) -> None:
    """The paper's kind of curve, from rows of `kl`. `trusted` is indexed by depth."""
    by_depth, colour = rows.groupby("depth").kl, style["color"]
    mean, error = by_depth.mean(), by_depth.sem()
    axes.plot(mean.index, mean, color=colour)
    points(axes, mean, trusted, style)
    if len(mean) > 1:
        axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    else:
        axes.errorbar(mean.index, mean, error, color=colour, fmt="none")


def departures(config: Config) -> str:
    """For a caption: how the problem differs from the paper's."""
    changes = [
        "your table in place of two moons" if config.data.path else "",
        f"a width of {config.width} at every depth" if config.width else "",
        f"about {config.weights:,} weights" if config.weights not in (None, 1000) else "",
        f"a temperature of {config.temperature:g}" if config.temperature != 1 else "",
    ]
    return f" Unlike the paper: {', '.join(filter(None, changes))}." if any(changes) else ""
