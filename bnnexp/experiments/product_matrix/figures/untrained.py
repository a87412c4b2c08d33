"""Figures 1, 9 and 10, which need no data."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy import stats

from bnnexp.experiments.product_matrix import protocol
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures import matrices
from bnnexp.experiments.product_matrix.prose import PROSE
from bnnexp.experiments.product_matrix.structure import relations
from bnnexp.report.style import BLUE, GREY, VERMILION, YELLOW, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables

PATTERN_COLOURS = {
    "zero": "white",
    "variance": "black",
    "shared row": VERMILION,
    "shared column": BLUE,
    "neither shared": YELLOW,
}


def lemma(config: Config, tables: Tables) -> CaptionedFigure:
    width, pairs = config.width, tables["lemma_covariances"]
    figure, grid = page_panels(1, protocol.FULL_DEPTH, 2.6, sharey=True)
    colours = ListedColormap(list(PATTERN_COLOURS.values()))
    for axes, (depth, triangle) in zip(grid[0], pairs.groupby("depth"), strict=True):
        filled = matrices.square(triangle, "exact", width) != 0
        axes.imshow(filled * (1 + relations(width)), cmap=colours, vmin=-0.5, vmax=4.5, interpolation="none")
        axes.set_title(f"L = {depth}\n{filled.sum() // width**2}/{width**2} non-zero")
        matrices.label_entries(axes, width)
    handles = [
        Patch(facecolor=colour, edgecolor=GREY, label=name) for name, colour in PATTERN_COLOURS.items()
    ]
    figure.legend(
        handles=handles, loc="outside upper center", ncols=len(handles), columnspacing=1, handlelength=1
    )
    matrices.label_figure(figure)
    return PROSE.figure(
        "depth_fig01_pattern", figure, ["lemma", "lemma_covariances"], ["lemma_1"], width=width
    )


def random_product(config: Config, tables: Tables) -> CaptionedFigure:
    figure, grid = page_panels(1, 2, 2.75, sharey=True)
    width, triangle = config.width, tables["random_covariances"]
    both = [matrices.square(triangle, column, width) for column in ("sampled", "exact")]
    matrices.logarithmic_heatmaps(list(grid[0]), both, "covariance (logarithmic)", width)
    for axes, title in zip(grid[0], (f"from {config.samples:,} samples", "exact"), strict=True):
        axes.set_title(title)
    matrices.label_figure(figure)
    exact, error = tables["random_exact"].iloc[0], tables["random_products"]["error_share"].iloc[0]
    return PROSE.figure(
        "depth_fig09_random",
        figure,
        ["random_covariances", "random_exact", "random_products"],
        ["random_no_blocks"],
        depth=protocol.RANDOM_DEPTH,
        width=width,
        exact=exact,
        error=error,
    )


def prior(tables: Tables) -> CaptionedFigure:
    densities, moments = tables["prior_densities"], tables["prior_moments"]
    widths = densities["width"].nunique()
    figure, grid = page_panels(widths, 1, 0.5 + 1.5 * widths, sharex=True, sharey=True)
    colours = colormaps["viridis"](np.linspace(0, 0.9, protocol.PRIOR_DEPTH))
    for axes, (width, rows) in zip(grid[:, 0], densities.groupby("width"), strict=True):
        sds = moments.loc[moments["width"] == width, "exact_sd"]
        for (depth, bars), sd, colour in zip(rows.groupby("depth"), sds, colours, strict=True):
            axes.plot(bars["value"], bars["density"], color=colour, lw=1.2, label=f"L = {depth}, sd {sd:.3f}")
        normal = stats.norm.pdf(bars["value"], scale=protocol.PRIOR_SD)
        axes.plot(bars["value"], normal, "k--", lw=0.9, label=f"N(0, {protocol.PRIOR_SD}²)")
        axes.set(title=f"width {width}", ylabel="density", xmargin=0)
        axes.legend(loc="upper right", handlelength=1.4, labelspacing=0.2)
    grid[-1, 0].set(xlabel="entry of the product", ylim=(0, None))
    return PROSE.figure(
        "depth_fig10_prior",
        figure,
        ["prior_densities", "prior_moments"],
        ["prior_kept"],
        sd=protocol.PRIOR_SD,
        steady_width=protocol.STEADY_WIDTH,
    )
