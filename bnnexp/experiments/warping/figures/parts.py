"""The kinds of panel that the figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from bnnexp.report.style import BLUE, GREEN, VERMILION, heatmap
from bnnexp.report.words import case_label, prior_label
from bnnexp.runner.tables import Tables, select

Panels = NDArray[Any]  # of Axes

# The paper's colours: targets are green, N(0, I) is blue, and what is learned is red.
COLOURS = {"target": GREEN, "gp": GREEN, "standard": BLUE, "rescaled": BLUE}
TITLES = {
    "standard": "standard N(0, I)",
    "rescaled": "rescaled N(0, I)",
    **{name: prior_label(name) for name in ("diagonal", "direct", "low_rank", "full", "mixture")},
    "reconstruction": "reconstruction",
    "target": "target",
}


def colour(source: str) -> str:
    return COLOURS.get(source, VERMILION)


def cases_of(tables: Tables) -> list[str]:
    return list(tables["covariance_error"]["row"].unique())


def two_lines(case: str) -> str:
    return case_label(case, ",\n")


def tick(value: float, _: object = None) -> str:
    """In full, as an offset or a power of ten above the panel would run into its title."""
    spellings = f"{value:.12g}", np.format_float_scientific(value, 11, trim="-", exp_digits=1)
    return min(spellings, key=lambda text: len(text) + 2 * ("e" in text)).replace("-", "−")


def few_ticks(axes: Axes) -> None:
    """Small panels have room for few, and ticks take most of the time to draw."""
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(tick)


def curves(axes: Axes, table: pd.DataFrame, source: str, **style: Any) -> None:
    """A line for each sample of one source."""
    chosen = select(table, source=source)
    x, y = (chosen[name].to_numpy().reshape(chosen["sample"].nunique(), -1).T for name in "xy")
    style.setdefault("linewidth", 1.0)
    lines = axes.plot(x, y, color=colour(source), **style)
    lines[0].set_label(TITLES.get(source, source))
    axes.margins(x=0)
    few_ticks(axes)


def histogram(axes: Axes, values: pd.Series, shade: str, label: str = "") -> None:
    density, edges = np.histogram(values, bins=min(40, max(5, values.nunique() // 5)), density=True)
    axes.stairs(density, edges, fill=True, color=shade, alpha=0.55, label=label)
    few_ticks(axes)


def normal_curve(axes: Axes, mean: float, sd: float, label: str = "", linestyle: str = "-") -> None:
    if sd > 0:
        z = np.linspace(-3.5, 3.5, 100)
        density = np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi))
        axes.plot(mean + sd * z, density, color="black", linewidth=0.8, label=label, linestyle=linestyle)


def covariances(
    panels: Panels, table: pd.DataFrame, sources: Sequence[str], label: str = "covariance"
) -> None:
    """Heatmaps of one case's covariances, on one scale and with one colour bar."""
    limit = table.loc[table["source"].isin(sources), "covariance"].abs().max() or 1.0
    for axes, source in zip(panels, sources, strict=True):
        chosen = select(table, source=source)
        x = chosen["x2"].to_numpy()[: round(len(chosen) ** 0.5)]
        # The user's grid may be uneven, so each pixel takes its nearest point.
        nearest = np.abs(np.linspace(x[0], x[-1], 2 * len(x))[:, None] - x).argmin(axis=1)
        matrix = chosen["covariance"].to_numpy().reshape(len(x), -1)[np.ix_(nearest, nearest)]
        image = heatmap(axes, matrix, limit, extent=(x[0], x[-1]) * 2, origin="lower", aspect="auto")
        few_ticks(axes)
        axes.set_yticks([], [])
    bar = panels[-1].inset_axes((1.05, 0, 0.06, 1))
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10], symmetric=True)
    bar.figure.colorbar(image, cax=bar, ticks=ticks, format=FuncFormatter(tick), label=label)


def share_y(panels: Panels) -> None:
    limits = np.array([axes.get_ylim() for axes in panels])
    for axes in panels:
        axes.set_ylim(limits.min(), limits.max())
