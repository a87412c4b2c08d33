"""Moments of a product of independent mean-field matrices (Farquhar, Smith and Gal, appendix C)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


def _matrices(name: str, values: Iterable[ArrayLike]) -> list[Matrix]:
    matrices = []
    for index, value in enumerate(values):
        try:
            matrix = np.asarray(value)
        except ValueError as error:
            raise ValueError(f"{name}[{index}] is not a matrix: its rows differ in length") from error
        if matrix.ndim != 2 or not matrix.size:
            raise ValueError(f"{name}[{index}] has shape {matrix.shape}; give a list of non-empty matrices")
        if matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
            raise ValueError(f"{name}[{index}] must hold finite real numbers")
        matrices.append(matrix.astype(np.float64))
    return matrices


def _layers(means: Iterable[ArrayLike], variances: Iterable[ArrayLike]) -> list[tuple[Matrix, Matrix]]:
    first, second = _matrices("means", means), _matrices("variances", variances)
    if not first or len(first) != len(second):
        raise ValueError(f"got {len(first)} means and {len(second)} variances; give one of each a matrix")
    layers = list(zip(first, second, strict=True))
    for index, (mean, variance) in enumerate(layers):
        if mean.shape != variance.shape:
            raise ValueError(f"means[{index}] has shape {mean.shape} but variances[{index}] {variance.shape}")
        if (variance < 0).any():
            raise ValueError(f"variances[{index}] has a negative entry")
        if index and mean.shape[1] != len(first[index - 1]):
            raise ValueError(
                f"means[{index}] of shape {mean.shape} cannot multiply means[{index - 1}] of shape "
                f"{first[index - 1].shape}; list (outputs, inputs) matrices, the first-applied first"
            )
    return layers


def product_covariance(means: Iterable[ArrayLike], variances: Iterable[ArrayLike]) -> Matrix:
    """The exact covariance of the entries of W_L ⋯ W_2 W_1, where all weights are independent.

    It holds for any distribution with these moments. With M' = W M, Farquhar, Smith and Gal's equation 15 is
    Cov(m'_ab, m'_cd) = Σ_ij μ_ai μ_cj Cov(m_ib, m_jd) + δ_ac Σ_i v_ai E[m_ib m_id].

    Args:
        means, variances: of the (outputs, inputs) matrices, W_1 first.

    Returns:
        (rows * columns, rows * columns) for a product of shape (rows, columns), its entries by rows.

    Raises:
        ValueError: if the shapes do not chain, a value is not finite or a variance is negative.

    >>> product_covariance([[[2.0]], [[3.0]]], [[[1.0]], [[1.0]]]).tolist()
    [[14.0]]
    """
    (product, variance), *rest = _layers(means, variances)
    covariance = np.diag(variance.ravel()).reshape(product.shape * 2)
    for mean, variance in rest:
        row_moments = np.einsum("ibid->ibd", covariance) + product[:, :, None] * product[:, None, :]
        covariance = mean @ np.tensordot(mean, covariance, 1)  # ibjd -> abjd -> abcd
        rows = np.arange(len(mean))
        covariance[rows, :, rows, :] += np.tensordot(variance, row_moments, 1)
        product = mean @ product
    flat = covariance.reshape(product.size, product.size)
    return (flat + flat.T) / 2


def centred_entry_moments(depth: int, width: int, sd: float) -> tuple[float, float]:
    """Variance and excess kurtosis of an entry of a product of `depth` square matrices of N(0, sd²)."""
    return sd**2 * (width * sd**2) ** (depth - 1), 3 * ((1 + 2 / width) ** (depth - 1) - 1)


def off_diagonal_share(covariance: NDArray[np.floating]) -> float:
    """The part of a matrix's squared entries that lies off its diagonal."""
    squares = np.square(covariance, dtype=np.float64)
    total = squares.sum()
    np.fill_diagonal(squares, 0)
    return float(squares.sum() / total) if total > 0 else np.nan


def linearized_products(
    matrices: NDArray[np.floating], biases: NDArray[np.floating], inputs: NDArray[np.floating], slope: float
) -> NDArray[np.floating]:
    """D_L W_L ⋯ D_1 W_1 of sampled leaky layers, where D is 1 at active units and `slope` at the rest.

    This is the Jacobian of the last layer's activations at `inputs` (section 4); a slope of 1 gives the plain
    product. matrices (L, samples, K, K), biases (L, samples, K) and inputs (samples, K) -> (samples, K, K).
    """
    product = matrices[0].copy()
    for layer, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
        sums = (matrix @ inputs[:, :, None])[:, :, 0] + bias
        active = (sums > 0).astype(matrices.dtype)  # `where` would guess wrongly at half of its branches
        pattern = active + slope * (1 - active)
        inputs = pattern * sums
        if layer:
            product = matrix @ product
        product *= pattern[:, :, None]
    return product
