"""Saving a figure as PNG and PDF, stamped with the budget that made it."""

import warnings
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogFormatterMathtext
from matplotlib.transforms import Bbox

from bnnexp.report.style import GREY, CaptionedFigure
from bnnexp.runner.files import replacing

STAMP_INCHES = 0.15


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib labels a logarithmic axis in mathtext, which the style turns off."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter(labelOnlyBase=False))


def save_figure(captioned: CaptionedFigure, folder: Path, suffix: str, stamp: str) -> dict[str, Any]:
    """Returns the caption, for the report."""
    figure = captioned.figure
    _plain_log_ticks(figure)
    width, height = figure.get_size_inches()
    # The stamp has a strip of its own below the figure, where it covers nothing and can be cropped.
    figure.text(
        1 - 0.05 / width, -0.02 / height, stamp, size=6, color=GREY, ha="right", va="top", in_layout=False
    )
    page = Bbox([[0, -STAMP_INCHES], [width, height]])
    name = captioned.name + suffix
    for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        with replacing(folder / f"{name}.{kind}") as temporary, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(temporary, format=kind, bbox_inches=page, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, for both files
    caption = {field: getattr(captioned, field) for field in ("title", "see", "paper", "settings", "tables")}
    return {"name": name, "inches": float(width), **caption}
