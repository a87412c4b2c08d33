"""Figures 1, 9 and 10, which need no data."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy import stats

from bnnexp.experiments.product_matrix import protocol
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures import matrices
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
    return CaptionedFigure(
        "depth_fig01_pattern",
        figure,
        "Depth Figure 1: where the covariance of a product of L mean-field matrices is non-zero",
        see="One matrix has a diagonal covariance. Two correlate the entries that share a row or a column, "
        "and three correlate every pair.",
        tables=("lemma", "lemma_covariances"),
        paper="Three or more mean-field layers can approximate a full-covariance layer.",
        settings=f"The exact covariance of equation 15 for {width}×{width} matrices with random means. "
        "The paper's figure is a sketch of the idea.",
        claims=("lemma_1",),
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
    return CaptionedFigure(
        "depth_fig09_random",
        figure,
        f"Depth Figure 9: the covariance of a product of {protocol.RANDOM_DEPTH} random matrices",
        see=f"The exact covariance is {exact['same_entry']:.3g} on the diagonal, "
        f"{exact['same_row']:.3g} for a shared row or column and {exact['unrelated']:.1g} elsewhere. "
        f"Sampling error makes {error:.1%} of the squared entries off the diagonal on the left. "
        "Both share one logarithmic scale, so that the diagonal, the noise and the faint blocks all show.",
        tables=("random_covariances", "random_exact", "random_products"),
        paper="A random product shows no obvious blocks, though the noise makes it hard to be sure.",
        settings=f"The matrices are {width}×{width}. The paper uses 16×16, and has no exact panel.",
        claims=("random_no_blocks",),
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
    return CaptionedFigure(
        "depth_fig10_prior",
        figure,
        "Depth Figure 10: an entry of a product of L matrices drawn from the prior",
        see=f"Each matrix multiplies the variance by the width times {protocol.PRIOR_SD}², so it holds "
        f"steady at a width of {protocol.STEADY_WIDTH}. Even there the peak sharpens and the tails grow with "
        "depth. The curves are histograms; the standard deviations in the legend are exact.",
        tables=("prior_densities", "prior_moments"),
        paper=f"With weights from N(0, {protocol.PRIOR_SD}²) the density at 7 layers is about that at one.",
        settings="The paper gives no width for this figure; its networks have width 16.",
        claims=("prior_kept",),
    )
