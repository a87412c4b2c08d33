"""Figures 3, 4 and 5, and the measures of all trained networks against depth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures.matrices import clipped_heatmaps, label_figure, square
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH, MODE_LEVEL
from bnnexp.experiments.product_matrix.structure import correlation
from bnnexp.report.axes import legend
from bnnexp.report.style import BLUE, GREY, VERMILION, CaptionedFigure, panels
from bnnexp.runner.tables import Tables

COLOURS = {"linear": BLUE, "leaky": VERMILION}
MARKERS = {"linear": "s", "leaky": "o"}
DEPTH_LABEL = "multiplied matrices L"


def _name_data(figure: Figure, tables: Tables) -> None:
    dataset = tables["networks"]["dataset"].iloc[0]
    name = "scikit-learn's digits, not FashionMNIST" if dataset == "digits" else dataset
    figure.suptitle(f"Trained on {name}", size="medium")


def _settings(config: Config) -> str:
    given = {
        "width": (config.width, 16),
        "epochs": (config.epochs, 10),
        "weight samples a batch": (config.weight_samples, 16),
        "sampled products": (config.samples, 10_000),
    }
    changed = [f"{name} {ours:,} (the paper: {its:,})" for name, (ours, its) in given.items() if ours != its]
    return f"Differs in {'; '.join(changed)}." if changed else "Training and sampling follow appendix B.1."


def covariances(config: Config, tables: Tables, activation: str) -> CaptionedFigure:
    linear, width = activation == "linear", config.width
    pairs = tables["covariances"]
    triangles = dict(list(pairs[pairs["activation"] == activation].groupby("depth")))
    kinds = ("sampled", "exact") if linear else ("sampled",)
    size = 2.5 + 1.4 / len(triangles), 2.8
    figure, grid = panels(len(kinds) + 1, len(triangles), size, sharex=True, sharey=True)
    scaled, correlations = [], []
    for column, (depth, triangle) in zip(grid.T, triangles.items(), strict=True):
        matrices = [square(triangle, kind, width) for kind in kinds]
        variance = matrices[-1].diagonal().mean()
        scaled += [matrix / (variance or np.nan) for matrix in matrices]
        correlations.append(correlation(matrices[0]))
        for axes, kind in zip(column, kinds, strict=False):
            axes.set_title(f"L = {depth}, {kind} covariance")
        column[0].set_title(f"{column[0].get_title()}\nmean variance {variance:.2g}")
        column[-1].set_title(f"L = {depth}, sampled correlation")
    clipped_heatmaps(list(grid[:-1].T.ravel()), scaled, "covariance ÷ mean variance", width)
    clipped_heatmaps(list(grid[-1]), correlations, "correlation", width)
    label_figure(grid[0, 0])
    _name_data(figure, tables)
    name = "depth_fig03_linear" if linear else "depth_fig04_leaky"
    title = f"Depth Figure {3 if linear else 4}: the product's covariance in trained {activation} networks"
    if linear:
        see = "What differs between the first two rows is sampling noise."
        paper = (
            "One matrix has a diagonal covariance; deeper products have full ones, with a block structure."
        )
    else:
        see = "Each network is linearized at one test image, the same for every depth."
        paper = (
            "Depth allows stronger correlations, and activations add some between weights that share a row."
        )
    see += " The squares on the diagonal hold the pairs that share a row. The first repeat is drawn."
    return CaptionedFigure(name, figure, title, see, ("covariances", "networks"), paper, _settings(config))


def _against_depth(axes: Axes, rows: pd.DataFrame, column: str, label: str = "", style: str = "-") -> None:
    """A point for each row, and a line through the means."""
    for activation, own in rows.groupby("activation", sort=False):
        colour, marker = COLOURS[str(activation)], MARKERS[str(activation)]
        means = own.groupby("depth")[column].mean()
        axes.plot(own["depth"], own[column], marker, color=colour, ms=3, alpha=0.45, mew=0)
        axes.plot(means.index, means, style, color=colour, lw=1.3, label=f"{activation}{label}")
    axes.set(xlabel=DEPTH_LABEL, xticks=rows["depth"].unique())


def modes(config: Config, tables: Tables) -> CaptionedFigure:
    bars = tables["entry_densities"]
    depths = sorted(bars["depth"].unique())
    depth = next((depth for depth in depths if depth >= FULL_DEPTH), depths[-1])
    examples = list(bars[bars["depth"] == depth].groupby("activation"))
    figure, grid = panels(1, len(examples) + 1, (3.2, 3.0))
    for axes, (activation, own) in zip(grid[0], examples, strict=False):
        axes.fill_between(own["value"], own["density"], step="mid", color=COLOURS[str(activation)], lw=0)
        entry = own.iloc[0]
        title = f"{activation}, L = {depth}, entry ({entry['row']}, {entry['column']})"
        verdict = "multimodal" if entry["p_value"] <= MODE_LEVEL else "none is multimodal; the nearest"
        axes.set(title=f"{title}\n{verdict}: p = {entry['p_value']:.2g}", xlabel="entry of the product")
        axes.locator_params(axis="x", nbins=5)
        # An inactive unit makes a mode ten times as narrow and as tall, beside which the other would vanish.
        axes.set(
            yscale="log", ylabel="density (log scale)", ylim=own["density"].max() * np.array([2e-3, 1.5])
        )
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    shares = grid[0, -1]
    _against_depth(shares, tables["images"], "multimodal_share")
    shares.axhline(MODE_LEVEL, color=GREY, ls=":", lw=1, label="bound on false positives")
    shares.set(title="all entries\n(a point for each image and repeat)", ylabel="multimodal entries")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.legend()
    _name_data(figure, tables)
    return CaptionedFigure(
        "depth_fig05_modes",
        figure,
        "Depth Figure 5: entries of the product can have several modes",
        see=f"An entry counts as multimodal when a test rejects one mode at p ≤ {MODE_LEVEL}. A histogram "
        "shows the middling one among such entries or, if there is none, the entry that comes nearest. The "
        "last panel counts over all entries; its lines join the means.",
        tables=("entry_densities", "images"),
        paper="By eye, 12 of 20 entries of a leaky product at L = 3 were multimodal, and no linear one.",
        settings=_settings(config),
    )


def structure(config: Config, tables: Tables) -> CaptionedFigure:
    networks = tables["networks"]
    figure, grid = panels(1, 3, (3.2, 3.0))
    share, overall, rows = grid[0]
    _against_depth(share, networks, "off_diagonal_share")
    _against_depth(share, networks, "noise_floor", ", noise floor", ":")
    share.set(title="covariance off the diagonal", ylabel="share of squared entries")
    _against_depth(overall, networks, "correlation")
    overall.set(title="all pairs of entries", ylabel="mean |correlation|")
    _against_depth(rows, networks, "correlation_same_row")
    rows.set(title="pairs that share a row", ylabel="mean |correlation|")
    overall.sharey(rows)
    rows.autoscale()
    legend(share, side="lower")
    _name_data(figure, tables)
    return CaptionedFigure(
        "product_matrix_structure",
        figure,
        "How much covariance trained products have, against depth",
        see="A point is one trained network, averaged over its test images; lines join the means. The noise "
        "floor is the part of the share that sampling error explains.",
        tables=("networks",),
        paper="The paper shows heatmaps, and gives no measure.",
        settings=_settings(config),
    )
