"""Figures 3, 4 and 5, and the measures of all trained networks against depth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures.matrices import clipped_heatmaps, label_figure, square
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH, MODE_LEVEL
from bnnexp.experiments.product_matrix.rules import NETWORKS
from bnnexp.report.axes import legend
from bnnexp.report.style import BLUE, GREY, VERMILION, CaptionedFigure, page_panels, panels
from bnnexp.report.words import activation_label
from bnnexp.runner.tables import Tables, select

COLOURS = {"linear": BLUE, "leaky": VERMILION}
MARKERS = {"linear": "s", "leaky": "o"}


def _name_data(figure: Figure, tables: Tables) -> None:
    dataset = tables["networks"]["dataset"].iloc[0]
    name = "scikit-learn's digits, not FashionMNIST" if dataset == "digits" else dataset
    figure.suptitle(f"Trained on {name}", size="medium")


def _settings(config: Config) -> str:
    given = {
        "units in a layer": (config.width, 16),
        "epochs": (config.epochs, 10),
        "weight samples for each batch": (config.weight_samples, 16),
        "sampled products": (config.samples, 10_000),
    }
    changed = [
        f"The number of {name} is {ours:,}, where the paper has {its:,}."
        for name, (ours, its) in given.items()
        if ours != its
    ]
    return " ".join(changed) or "Training and sampling follow appendix B.1."


def covariances(config: Config, tables: Tables, activation: str) -> CaptionedFigure:
    linear, width = activation == "linear", config.width
    triangles = dict(list(select(tables["covariances"], activation=activation).groupby("depth")))
    # The least depth and the two greatest: by default the paper's 1, 5 and 10.
    depths = sorted({min(triangles), *sorted(triangles)[-2:]})
    figure, grid = page_panels(1, len(depths), 1.0 + 4.2 / max(len(depths), 2), sharex=True, sharey=True)
    scaled = []
    for axes, depth in zip(grid[0], depths, strict=True):
        matrix = square(triangles[depth], "sampled", width)
        variance = matrix.diagonal().mean()
        scaled.append(matrix / (variance or np.nan))
        axes.set_title(f"{depth} matri{'x' if depth == 1 else 'ces'}\nvariance {variance:.2g}")
    clipped_heatmaps(list(grid[0]), scaled, "covariance ÷ variance", width)
    label_figure(figure)
    _name_data(figure, tables)
    name = "depth_fig03_linear" if linear else "depth_fig04_leaky"
    title = f"Depth Figure {3 if linear else 4}: the product's covariance in trained {NETWORKS[activation]}"
    if linear:
        see = (
            "As in the paper, this is the sampled covariance. The exact one, at every depth, is in "
            "covariances.csv."
        )
        paper = (
            "One matrix has a diagonal covariance; deeper products have full ones, with a block structure."
        )
    else:
        see = (
            "Each network is linearized at one test image, the same for every depth. The paper draws only 5 "
            "and 10 matrices; a single one shows what the activations do without depth."
        )
        paper = (
            "Depth allows stronger correlations, and activations add some between weights that share a row."
        )
    see += (
        " A title gives the entries' mean variance, which scales its panel."
        " The squares on the diagonal hold the pairs that share a row. The colours stop at the largest 1% of "
        "the covariances off the diagonal, and the variances lie beyond. The first repeat is drawn."
    )
    claims: tuple[str, ...] = f"off_diagonal_{activation}", f"grows_with_depth_{activation}"
    claims += ("trained_blocks", "blocks_learned") if linear else ("activations_correlate_rows",)
    return CaptionedFigure(
        name, figure, title, see, ("covariances", "networks"), paper, _settings(config), claims
    )


def _against_depth(axes: Axes, rows: pd.DataFrame, column: str, label: str = "", style: str = "-") -> None:
    """A point for each row, and a line through the means."""
    for activation, own in rows.groupby("activation", sort=False):
        colour, marker = COLOURS[activation], MARKERS[activation]
        means = own.groupby("depth")[column].mean()
        axes.plot(own["depth"], own[column], marker, color=colour, ms=3, alpha=0.45, mew=0)
        axes.plot(means.index, means, style, color=colour, lw=1.3, label=activation_label(activation) + label)
    axes.set(xlabel="multiplied matrices L", xticks=rows["depth"].unique())


def modes(config: Config, tables: Tables) -> CaptionedFigure:
    bars = tables["entry_densities"]
    depths = sorted(bars["depth"].unique())
    depth = next((depth for depth in depths if depth >= FULL_DEPTH), depths[-1])
    examples = list(bars[bars["depth"] == depth].groupby("activation"))
    figure, grid = page_panels(1, len(examples) + 1, 2.7)
    for axes, (activation, own) in zip(grid[0], examples, strict=False):
        axes.fill_between(own["value"], own["density"], step="mid", color=COLOURS[activation], lw=0)
        entry = own.iloc[0]
        verdict = "multimodal" if entry["p_value"] <= MODE_LEVEL else "one mode"
        title = f"{activation_label(activation)}, L = {depth}\n{verdict}: p = {entry['p_value']:.2g}"
        axes.set(title=title, xlabel=f"entry ({entry['row']}, {entry['column']})")
        axes.locator_params(axis="x", nbins=3)
        # A wide mode is too low to see beside a narrow one on a linear axis.
        least = own["density"][own["density"] > 0].min()
        axes.set(ylabel="density (logarithmic)", yscale="log", ylim=(least / 2, None))
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    shares = grid[0, -1]
    _against_depth(shares, tables["images"], "multimodal_share")
    shares.axhline(MODE_LEVEL, color=GREY, ls=":", lw=1, label="bound on false positives")
    shares.set(title="all entries", ylabel="multimodal entries")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    legend(shares, side="lower")
    _name_data(figure, tables)
    return CaptionedFigure(
        "depth_fig05_modes",
        figure,
        "Depth Figure 5: entries of the product can have several modes",
        see=f"An entry counts as multimodal when a test rejects one mode at p ≤ {MODE_LEVEL}. A histogram "
        "shows the median of such entries by the test's statistic, in the first network and image; if there "
        "is none, it shows the entry that comes nearest. Its axis is logarithmic, so a low mode holds fewer "
        "draws than its area suggests. The last panel counts over all entries, with a point for each image "
        "and repeat; its lines join the means.",
        tables=("entry_densities", "images"),
        paper="By eye, 12 of 20 entries of a leaky product at L = 3 were multimodal, and no linear one.",
        claims=("leaky_multimodal", "linear_unimodal"),
        settings=_settings(config),
    )


def structure(config: Config, tables: Tables) -> CaptionedFigure:
    networks = tables["networks"]
    figure, grid = panels(1, 3, (3.2, 3.0))
    share, overall, rows = grid[0]
    _against_depth(share, networks, "off_diagonal_share")
    _against_depth(share, networks, "noise_floor", ", noise floor", ":")
    share.set(title="covariance off the diagonal", ylabel="share of squared entries")
    for axes, column in (overall, "correlation"), (rows, "correlation_same_row"):
        if "untrained_networks" in tables:  # only networks of three matrices or more have that control
            _against_depth(axes, tables["untrained_networks"], column, ", untrained", "--")
        _against_depth(axes, networks, column)
    overall.set(title="all pairs of entries", ylabel="mean |correlation|")
    rows.set(title="pairs that share a row", ylabel="mean |correlation|")
    overall.sharey(rows)
    rows.autoscale()
    legend(share, overall, side="lower")
    _name_data(figure, tables)
    return CaptionedFigure(
        "product_matrix_structure",
        figure,
        "How much covariance trained products have, against depth",
        see="A point is one network, averaged over its test images; lines join the means. The noise "
        "floor is the part of the share that sampling error explains.",
        tables=tuple(name for name in ("untrained_networks", "networks") if name in tables),
        paper="The paper shows heatmaps, and gives no measure.",
        settings=_settings(config),
    )
