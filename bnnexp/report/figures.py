"""Saving a figure as PNG and PDF, stamped with the budget that made it."""

import warnings
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext
from matplotlib.transforms import Bbox

from bnnexp.report.printing import Printing
from bnnexp.report.style import GREY, CaptionedFigure
from bnnexp.runner.files import replacing

STAMP_INCHES = 0.15
STAMP_LETTERS = 19  # in an inch
SLACK_INCHES = 0.03  # a text's box is a little larger than its ink
NO_FONT = "Boxes stand for characters that no installed font has."


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib labels a logarithmic axis in mathtext, which the style turns off."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter(labelOnlyBase=False))


def _pin_legends(figure: Figure) -> None:
    """Once they are laid out. They would otherwise follow the page's edge into the stamp's strip."""
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)


def _undrawable(figure: Figure) -> list[str]:
    """The labels that hold a character which none of the style's fonts has."""
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in rcParams["font.family"]]

    def drawable(character: str) -> bool:
        return character.isspace() or any(font.get_char_index(ord(character)) for font in fonts)

    labels = dict.fromkeys(text.get_text() for text in figure.findobj(Text))
    return [label for label in labels if not all(map(drawable, label))]


def is_crowded(figure: Figure) -> bool:
    """Whether text runs off a figure that has been laid out, or one panel's into another's."""
    page, drawn = figure.bbox_inches.padded(SLACK_INCHES), figure.get_tightbbox()
    boxes = [axes.get_tightbbox() for axes in figure.axes if axes.get_visible()]
    inner = [box.padded(-SLACK_INCHES * figure.dpi) for box in boxes if box]
    inside = page.contains(*drawn.min) and page.contains(*drawn.max)
    return not inside or any(one.overlaps(other) for one, other in combinations(inner, 2))


def save_figure(
    captioned: CaptionedFigure, folder: Path, suffix: str, stamp: str, printing: Printing
) -> dict[str, Any]:
    """Returns the caption, for the report."""
    figure = captioned.figure
    _plain_log_ticks(figure)
    if printing.width:
        figure.set_size_inches(figure.get_size_inches() * printing.width / figure.get_figwidth())
    width, height = figure.get_size_inches()
    if boxed := _undrawable(figure):
        stamp = f"{NO_FONT}  {stamp}"
        see = (
            f"{captioned.see} {NO_FONT} The labels are {', '.join(boxed)}. Install a font such as Noto Sans "
            "CJK, delete matplotlib's font cache, and run bnnexp report on this folder."
        )
        captioned = replace(captioned, see=see)
    if printing.stamp:
        # The stamp has a strip of its own below the figure, where it covers nothing and can be cropped.
        place = 1 - 0.05 / width, -0.02 / height
        room = int(STAMP_LETTERS * width)
        figure.text(
            *place,
            stamp if len(stamp) <= room else "…" + stamp[-room:],
            size=6,
            color=GREY,
            ha="right",
            va="top",
            in_layout=False,
        )
    figure.canvas.mpl_connect("draw_event", lambda _: _pin_legends(figure))
    page = Bbox([[0, -STAMP_INCHES if printing.stamp else 0], [width, height]])
    name = captioned.name + suffix
    for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        with replacing(folder / f"{name}.{kind}") as temporary, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            if printing.adapted:  # `is_crowded` says so in the user's terms
                warnings.filterwarnings("ignore", "constrained_layout not applied")
            figure.savefig(temporary, format=kind, bbox_inches=page, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, for both files
    fields = "title", "see", "paper", "settings", "tables", "claims"
    return {"name": name, "inches": float(width), **{field: getattr(captioned, field) for field in fields}}
