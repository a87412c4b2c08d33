"""Figures 3, 4 and 5, and the measures of all trained networks against depth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from bnnexp.experiments.product_matrix.claims import shown_depth
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures.matrices import clipped_heatmaps, label_figure, square
from bnnexp.experiments.product_matrix.prose import PROSE
from bnnexp.experiments.product_matrix.protocol import MODE_LEVEL
from bnnexp.report.axes import legend
from bnnexp.report.style import BLUE, GREY, VERMILION, CaptionedFigure, page_panels
from bnnexp.report.words import activation_label
from bnnexp.runner.tables import Tables, select

COLOURS = {"linear": BLUE, "leaky": VERMILION}
MARKERS = {"linear": "s", "leaky": "o"}


def _name_data(figure: Figure, tables: Tables) -> None:
    dataset = tables["networks"]["dataset"].iloc[0]
    name = "scikit-learn's digits, not FashionMNIST" if dataset == "digits" else dataset
    figure.suptitle(f"Trained on {name}", size="medium")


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
    claims: tuple[str, ...] = f"off_diagonal_{activation}", f"grows_with_depth_{activation}"
    claims += ("trained_blocks", "blocks_learned") if linear else ("activations_correlate_rows",)
    return PROSE.figure(name, figure, ["covariances", "networks"], claims, config=config)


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
    depth = shown_depth(bars["depth"])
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
    drawn, claims = ("entry_densities", "images"), ("leaky_multimodal", "linear_unimodal")
    return PROSE.figure("depth_fig05_modes", figure, drawn, claims, config=config, level=MODE_LEVEL)


def structure(config: Config, tables: Tables) -> CaptionedFigure:
    networks = tables["networks"]
    figure, grid = page_panels(1, 3, 2.9)
    share, overall, rows = grid[0]
    _against_depth(share, networks, "off_diagonal_share")
    _against_depth(share, networks, "noise_floor", ", noise floor", ":")
    share.set(title="off the diagonal", ylabel="share of squared covariance")
    for axes, column in (overall, "correlation"), (rows, "correlation_same_row"):
        if "untrained_networks" in tables:  # only networks of three matrices or more have that control
            _against_depth(axes, tables["untrained_networks"], column, ", untrained", "--")
        _against_depth(axes, networks, column)
    overall.set(title="all pairs of entries", ylabel="mean |correlation|")
    rows.set(title="pairs in one row", ylabel="mean |correlation|")
    overall.sharey(rows)
    rows.autoscale()
    legend(share, overall, side="lower", ncols=3)
    _name_data(figure, tables)
    drawn = [name for name in ("untrained_networks", "networks") if name in tables]
    return PROSE.figure("product_matrix_structure", figure, drawn, config=config)
