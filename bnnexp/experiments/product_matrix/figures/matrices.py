"""Heatmaps of covariances between the entries of a product."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

from bnnexp.experiments.product_matrix.structure import Array
from bnnexp.report.style import heatmap

CLIP = 0.99
DECADES = 3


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


def label_figure(figure: Figure) -> None:
    figure.supxlabel("entry of the product, in row-major order", size="medium")
    figure.supylabel("entry of the product", size="medium")


def logarithmic_heatmaps(panels: Sequence[Axes], matrices: Sequence[Array], label: str, width: int) -> None:
    """On one scale that clips nothing: logarithmic over its top decades, and linear about zero."""
    top = math.ceil(math.log10(np.abs(matrices).max()))
    sizes = 10.0 ** np.arange(top - DECADES, top + 1)
    norm = SymLogNorm(sizes[0], linscale=0.5, vmin=-sizes[-1], vmax=sizes[-1])
    for axes, matrix in zip(panels, matrices, strict=True):
        image = heatmap(axes, matrix, sizes[-1], interpolation="none")
        image.set_norm(norm)
        label_entries(axes, width)
    bar = image.axes.figure.colorbar(image, ax=list(panels), label=label, shrink=0.85, pad=0.02)
    ticks = [*-sizes[::-1], 0, *sizes]
    bar.set_ticks(ticks, labels=[f"{tick:g}".replace("-", "−") for tick in ticks])
    bar.minorticks_off()


def clipped_heatmaps(panels: Sequence[Axes], matrices: Sequence[Array], label: str, width: int) -> None:
    """On one scale, clipped at a quantile of the off-diagonal sizes: a few would drown the rest."""
    sizes = np.abs(np.stack(matrices))[:, ~np.eye(width**2, dtype=bool)]
    sizes = sizes[np.isfinite(sizes)]
    limit = float(np.quantile(sizes, CLIP)) if sizes.any() else 1.0
    for axes, matrix in zip(panels, matrices, strict=True):
        image = heatmap(axes, matrix, limit, interpolation="none")
        label_entries(axes, width)
    image.axes.figure.colorbar(image, ax=list(panels), label=label, extend="both", shrink=0.85, pad=0.02)
