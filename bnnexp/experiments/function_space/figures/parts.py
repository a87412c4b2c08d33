"""What the figures draw and say alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.views import REMARKS, Line, problem_label
from bnnexp.report.style import GREY
from bnnexp.report.words import prior_label
from bnnexp.runner.tables import Tables

DISTANCE = "distance from the posterior"
AXIS_NAMES = {"depth": "hidden layers", "width": "width", "rows": "training rows"}
PRIOR_STYLES: dict[str, dict[str, Any]] = {
    "fan_in": {"linestyle": "-", "marker": "o"},
    "unit": {"linestyle": "--", "marker": "s"},
}
MEANFIELDS_DISTANCE = "mean-field's distance\nfrom the posterior"
DODGE = 0.1  # of a panel's width, over which the lines are spread so that their intervals show


def line_name(line: Line) -> str:
    return ", ".join(filter(None, [problem_label(line.series), REMARKS.get(line.kind)]))


def prior_handles(lines: Iterable[Line]) -> list[Line2D]:
    priors = dict.fromkeys(line.series.prior for line in lines)
    return [
        Line2D([], [], color=GREY, markersize=3.5, lw=1.1, label=prior_label(own), **PRIOR_STYLES[own])
        for own in priors
    ]


def dodged(values: pd.Series, span: float, number: int, count: int) -> pd.Series:
    """Along a logarithmic axis whose ends have the ratio `span`."""
    return values * max(span, 2) ** (DODGE * (number - (count - 1) / 2) / max(count, 4))


def distance_limits(shown: pd.DataFrame) -> tuple[float, float]:
    """They hold every point of `means`, and as much of its interval as lies near."""
    values = shown.prediction_distance.dropna()
    if values.empty:
        return 1e-3, 1.0
    low = np.fmin(values.min(), np.fmax(shown.prediction_distance_low.min(), values.min() / 3))
    high = np.fmax(values.max(), np.fmin(shown.prediction_distance_high.max(), values.max() * 3))
    return min(low, high / 4) / 1.15, min(high * 1.15, 1.0)


def as_percent(axis: Axis) -> None:
    """A logarithmic axis of distances."""
    low, high = axis.get_view_interval()
    ticks = LogLocator(subs=(1, 2, 5) if high < 50 * low else (1, 3) if high < 300 * low else (1,))
    axis.set(
        major_locator=ticks, major_formatter=lambda share, _: f"{100 * share:g}%", minor_locator=NullLocator()
    )


def size_axis(axes: Axes, name: str, places: pd.Series) -> None:
    ticks = sorted(set(places))
    margin = max(1.15, (ticks[-1] / ticks[0]) ** 0.12)
    axes.set(xscale="log", xlabel=AXIS_NAMES[name], xlim=(ticks[0] / margin, ticks[-1] * margin))
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def points(axes: Axes, x: pd.Series, rows: pd.DataFrame, name: str, **style: Any) -> None:
    """Means with their intervals. An unconverged one is hollow, and a missing one breaks the line."""
    style = {"linewidth": 1.1, "markersize": 3.5, "zorder": 2, "alpha": None, **style}
    bars = {key: style[key] for key in ("color", "alpha", "zorder")}
    axes.vlines(x, rows[f"{name}_low"], rows[f"{name}_high"], linewidth=0.7, **bars)
    axes.plot(x, rows[name], **style)
    style.update(linestyle="none", markerfacecolor="white", label=None)
    axes.plot(x[~rows.converged], rows[name][~rows.converged], **style)


def caption_values(config: Config, tables: Tables, shown: pd.DataFrame) -> dict[str, Any]:
    """Those that every caption may use. `shown` are the rows of `means` in the figure."""
    mixed = tables["references"].reference == "mixed"
    return {
        "config": config,
        "unmixed": (~mixed).sum(),
        "references": len(mixed),
        "repeats": shown.repeats.max(),
        "unconverged": not shown.converged.all(),
    }
