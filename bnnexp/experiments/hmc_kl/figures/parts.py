"""What the figures of the KL against depth draw alike."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bnnexp.report.style import COLOURS

KL_LABEL = "KL(mean-field ‖ full), nats"
MARKERS, MARKER_SIZE = "os^Dv", 4.5


def look(index: int) -> dict[str, Any]:
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "ms": MARKER_SIZE}


def points(axes: Axes, values: pd.Series, trusted: pd.Series, style: dict[str, Any]) -> None:
    """Both are indexed by depth. A point that is not trusted is left open."""
    for part, face in ((values[trusted], style["color"]), (values[~trusted], "white")):
        axes.plot(part.index, part, linestyle="none", markerfacecolor=face, zorder=3, **style)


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
