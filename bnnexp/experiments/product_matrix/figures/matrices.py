"""Heatmaps of covariances between the entries of a product."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnnexp.experiments.product_matrix.structure import Array
from bnnexp.report.style import heatmap

CLIP = 0.99


def square(triangle: pd.DataFrame, column: str, width: int) -> Array:
    """The symmetric matrix of a table's upper triangle; pairs that it leaves out are zero."""
    matrix = np.zeros((width**2, width**2))
    first, second = triangle["first"].to_numpy(), triangle["second"].to_numpy()
    matrix[first, second] = matrix[second, first] = triangle[column].to_numpy()
    return matrix


def label_entries(axes: Axes, width: int) -> None:
    ticks = np.arange(0, width, -(-width // 4)) * width
    axes.set(xticks=ticks, yticks=ticks)
    axes.spines[:].set_visible(True)


def label_figure(axes: Axes) -> None:
    figure = axes.get_figure()
    assert figure is not None
    figure.supxlabel("entry of the product, in row-major order", size="medium")
    figure.supylabel("entry of the product", size="medium")


def clipped_heatmaps(panels: Sequence[Axes], matrices: Sequence[Array], label: str, width: int) -> None:
    """On one scale, clipped at a quantile of the off-diagonal sizes: a few would drown the rest."""
    sizes = np.abs(np.stack(matrices))[:, ~np.eye(width**2, dtype=bool)]
    sizes = sizes[np.isfinite(sizes)]
    limit = float(np.quantile(sizes, CLIP)) if sizes.any() else 1.0
    for axes, matrix in zip(panels, matrices, strict=True):
        image = heatmap(axes, matrix, limit, interpolation="none")
        label_entries(axes, width)
    label = f"{label}\n(clipped at the {CLIP:.0%} quantile)"
    image.axes.figure.colorbar(image, ax=list(panels), label=label, extend="both", shrink=0.85, pad=0.02)
