"""Measures of the covariance of a square product matrix, whose entries are in row-major order."""

import math

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.product import off_diagonal_share

Array = NDArray[np.floating]

RELATIONS = ("same_entry", "same_row", "same_column", "unrelated")


def relations(width: int) -> NDArray[np.int64]:
    """For each pair of entries, the index in RELATIONS of what they share: (width², width²)."""
    rows, columns = np.divmod(np.arange(width**2), width)
    return 2 * (rows[:, None] != rows) + (columns[:, None] != columns)


def correlation(covariance: Array) -> Array:
    sd = np.sqrt(covariance.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        return covariance / np.outer(sd, sd)


def sampled_covariance(entries: Array) -> tuple[Array, float]:
    """The covariance of (samples, entries), and the part of its squares that is noise off the diagonal.

    A sampled covariance has variance Var(x_i x_j) / n, which adds that much to its expected square. The
    fourth moments are measured, not taken as Gaussian: products have heavy tails.
    """
    # The products stay in the entries' own precision, in units that keep fourth powers within its range.
    centred = entries - entries.mean(axis=0, dtype=np.float64).astype(entries.dtype)
    count, unit = len(centred), float(max(centred.max(), -centred.min())) or 1.0
    centred /= unit
    covariance = (centred.T @ centred).astype(np.float64) / (count - 1)
    squares = np.square(centred, out=centred)
    sums = squares.sum(axis=1)
    fourth_moments = (np.square(sums, dtype=np.float64).sum() - np.vdot(squares, squares)) / count
    total = np.square(covariance).sum()
    noise = (fourth_moments - total + np.square(covariance.diagonal()).sum()) / count
    return covariance * unit**2, float(noise / total) if total > 0 else math.nan


def block_share(covariance: Array) -> float:
    """How much of the variance of |covariance| off the diagonal the width × width blocks explain (η²).

    Block (a, c) pairs row a of the product with row c. Without structure this is about 1 / width².
    """
    width = math.isqrt(len(covariance))
    off = ~np.eye(width**2, dtype=bool)
    rows = np.arange(width**2) // width
    blocks, sizes = (rows[:, None] * width + rows)[off], np.abs(covariance[off])
    block_means = np.bincount(blocks, sizes) / np.bincount(blocks)
    return float(block_means[blocks].var() / sizes.var()) if sizes.var() > 0 else math.nan


def measures(covariance: Array) -> dict[str, float]:
    """The off-diagonal and block shares, and the mean |correlation| of all pairs and of each kind."""
    sizes, relation = np.abs(correlation(covariance)), relations(math.isqrt(len(covariance)))
    return {
        "off_diagonal_share": off_diagonal_share(covariance),
        "block_share": block_share(covariance),
        "correlation": float(sizes[relation > 0].mean()),
        **{
            f"correlation_{name}": float(sizes[relation == i].mean()) for i, name in enumerate(RELATIONS) if i
        },
    }


def histogram(values: Array, limits: tuple[float, float], bins: int) -> dict[str, Array]:
    """Bin centres and densities; values beyond the limits count in the total."""
    counts, edges = np.histogram(values.astype(np.float64), bins, limits)
    return {"value": (edges[1:] + edges[:-1]) / 2, "density": counts / (values.size * np.diff(edges))}
