"""Axes and legends that several experiments draw alike."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes


def depth_axis(axes: Axes, depths: Iterable[int]) -> None:
    ticks = sorted(set(depths))
    axes.set(xlabel="hidden layers", xticks=ticks, xlim=(ticks[0] - 0.5, ticks[-1] + 0.5))


def legend(*panels: Axes, side: str = "upper", **options: Any) -> None:
    """One legend outside the figure, with each label of these panels once."""
    entries = {
        text: handle
        for axes in panels
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    usual: dict[str, Any] = {"loc": f"outside {side} center", "ncols": len(entries)}
    panels[0].figure.legend(entries.values(), entries, **usual | options)
