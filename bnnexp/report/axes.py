"""Axes and legends that several experiments draw alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from bnnexp.report.methods import MethodStyle, styles_of
from bnnexp.report.style import GREY


def depth_axis(axes: Axes, depths: Iterable[int]) -> None:
    ticks = sorted(set(depths))
    axes.set(xlabel="hidden layers", xticks=ticks, xlim=(ticks[0] - 0.5, ticks[-1] + 0.5))


def cost_axis(axes: Axes, costs: pd.Series, formatter: Any = "{x:g}") -> None:
    low, high = costs.min() / 2, costs.max() * 2
    axes.set(xscale="log", xlim=(low, high))
    ticks = LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5), numticks=5)
    # The default labels are mathematics, which the style leaves unparsed.
    axes.xaxis.set(major_formatter=formatter, major_locator=ticks, minor_locator=NullLocator())


def predictive_band(
    axes: Axes, x: pd.Series, mean: pd.Series, sd: ArrayLike, colour: str, label: str = ""
) -> None:
    """The mean, and two standard deviations to either side."""
    half = 2 * np.asarray(sd)
    axes.fill_between(x, mean - half, mean + half, color=colour, alpha=0.3, lw=0, label=label)
    axes.plot(x, mean, color=colour, lw=1.2)


def row_of_points(
    axes: Axes, fits: pd.DataFrame, name: str, styles: Mapping[str, MethodStyle] | None = None
) -> None:
    """Each fit's estimate with its interval, level with its index. It is hollow unless it has converged."""
    styles = styles or styles_of(fits.method)
    for place, fit in fits.iterrows():
        _, colour, marker = styles[fit.method]
        axes.hlines(place, fit[f"{name}_low"], fit[f"{name}_high"], color=colour)
        face = colour if fit.converged else "white"
        axes.plot(fit[name], place, color=colour, marker=marker, markersize=4.5, mfc=face)


def open_point(label: str, **style: Any) -> Line2D:
    """The legend's entry for points that are left open because they are not to be trusted."""
    return Line2D([], [], color=GREY, linestyle="none", marker="o", mfc="white", label=label, **style)


def legend(*panels: Axes, side: str = "upper", **options: Any) -> None:
    """One legend outside the figure, with each label of these panels once."""
    entries = {
        text: handle
        for axes in panels
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    usual: dict[str, Any] = {"loc": f"outside {side} center", "ncols": len(entries)}
    panels[0].figure.legend(entries.values(), entries, **usual | options)
