"""Axes and legends that several experiments draw alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def depth_axis(axes: Axes, depths: Iterable[int]) -> None:
    ticks = sorted(set(depths))
    axes.set(xlabel="hidden layers", xticks=ticks, xlim=(ticks[0] - 0.5, ticks[-1] + 0.5))


def predictive_band(
    axes: Axes, x: pd.Series, mean: pd.Series, sd: ArrayLike, colour: str, label: str = ""
) -> None:
    """The mean, and two standard deviations to either side."""
    half = 2 * np.asarray(sd)
    axes.fill_between(x, mean - half, mean + half, color=colour, alpha=0.3, lw=0, label=label)
    axes.plot(x, mean, color=colour, lw=1.2)


def legend(*panels: Axes, side: str = "upper", **options: Any) -> None:
    """One legend outside the figure, with each label of these panels once."""
    entries = {
        text: handle
        for axes in panels
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    usual: dict[str, Any] = {"loc": f"outside {side} center", "ncols": len(entries)}
    panels[0].figure.legend(entries.values(), entries, **usual | options)
