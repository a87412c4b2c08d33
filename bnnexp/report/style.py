"""The look of every figure, and the caption that travels with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike, NDArray

# Okabe and Ito's colour-blind safe palette.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, YELLOW, GREY = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#666666",
)  # fmt: skip
PROBLEM_COLOURS = tuple(own for own in COLOURS if own != YELLOW)  # which is too faint for a line

# Labels hold the user's text. Matplotlib's own font has no Chinese, Japanese or Korean, so it falls back on
# those of these that are installed; naming an absent one would log a warning.
FALLBACK_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback",
    "Arial Unicode MS", "Hiragino Sans", "Apple SD Gothic Neo",
)  # fmt: skip

TEXT_WIDTH = 5.5  # inches; every figure is drawn at it
LEGEND_INCHES = 0.17  # of each line

# Every size of text is relative to font.size, so that a user's style can change them all.
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.family": ["sans-serif", *sorted(set(FALLBACK_FONTS) & set(fontManager.get_font_names()))],
    "font.size": 8.4,
    "image.interpolation": "nearest",
    "legend.fontsize": "small",
    "legend.title_fontsize": "small",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 170,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
}


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure with its caption. The report adds the budget and the command."""

    name: str  # the file's stem: "depth_fig06_kl"
    figure: Figure
    title: str  # "Depth Figure 6: the price of mean-field against depth"
    see: str  # what is drawn and what to look for
    tables: tuple[str, ...]  # the tables it is drawn from
    paper: str = ""  # what the paper says
    settings: str = ""  # how this run's settings differ from the paper's
    claims: tuple[str, ...] = ()  # how the ids start of the claims that judge what it shows


def page_panels(rows: int, columns: int, height: float, **shared: Any) -> tuple[Figure, NDArray[Any]]:
    """A figure of the text's width and its (rows, columns) axes; `height` is the figure's, in inches."""
    figure = Figure(figsize=(TEXT_WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def heatmap(axes: Axes, matrix: ArrayLike, limit: float, **options: Any) -> AxesImage:
    """A diverging map from -limit to limit; panels that are compared share `limit` and a colour bar."""
    return axes.imshow(np.asarray(matrix), cmap="RdBu_r", vmin=-limit, vmax=limit, **options)
