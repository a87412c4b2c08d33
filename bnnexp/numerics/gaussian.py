"""Multivariate Gaussians: square roots, conditioning, and the price of a diagonal covariance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

Floats = NDArray[np.float64]

# In units of correlation; loose enough for a covariance that was computed in single precision.
SYMMETRY_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Gaussian:
    """N(mean, covariance), of shapes (dims,) and (dims, dims). The covariance may be singular."""

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, draws: ArrayLike, ridge: float = 0.0) -> "Gaussian":
        """The maximum-likelihood fit to (draws, dims), with `ridge` added to every variance."""
        points = np.asarray(draws, dtype=np.float64)
        mean = points.mean(axis=0)
        centred = points - mean
        covariance = centred.T @ centred / len(points)
        covariance[np.diag_indices_from(covariance)] += ridge
        return cls(mean, covariance)

    @property
    def sd(self) -> Floats:
        """The marginal standard deviations."""
        return np.sqrt(np.maximum(np.diag(self.covariance), 0.0))

    @property
    def mean_variance(self) -> float:
        """Over the coordinates."""
        return np.square(self.sd).mean()

    def condition(self, observed: ArrayLike, values: ArrayLike, noise: float) -> "Gaussian":
        """All coordinates, given `values` at the indices `observed` seen through noise of that deviation.

        With a kernel matrix over the training and test inputs, this is the exact GP posterior.
        """
        index = np.asarray(observed, dtype=np.intp)
        cross = self.covariance[index]
        factor = linalg.cholesky(cross[:, index] + noise**2 * np.eye(len(index)), lower=True)
        gain = linalg.solve_triangular(factor, cross, lower=True)
        surprise = linalg.solve_triangular(factor, np.asarray(values) - self.mean[index], lower=True)
        return Gaussian(self.mean + gain.T @ surprise, self.covariance - gain.T @ gain)


def principal_axes(covariance: ArrayLike, floor: float = 0.0) -> tuple[Floats, Floats]:
    """Variances (dims,), largest first and none below `floor`, and their directions as columns."""
    variances, directions = np.linalg.eigh(np.asarray(covariance, dtype=np.float64))
    return np.maximum(variances[::-1], floor), np.ascontiguousarray(directions[:, ::-1])


def square_root(covariance: ArrayLike) -> Floats:
    """R with R Rᵀ = covariance, its longest column first. Unlike Cholesky's, it exists for a singular one."""
    variances, directions = principal_axes(covariance)
    return directions * np.sqrt(variances)


def inverse_cholesky(matrix: Floats) -> Floats:
    """L⁻¹, where L Lᵀ = matrix; raises `LinAlgError` unless the matrix is positive definite."""
    # The matrix is symmetric, and its transpose is already in LAPACK's memory order.
    factor = linalg.cholesky(matrix.T, lower=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def _variances_and_correlation(covariance: ArrayLike) -> tuple[Floats, Floats]:
    """Of a user's covariance, which is checked for all but definiteness."""
    matrix = np.asarray(covariance)
    if matrix.dtype.kind not in "fiu":
        raise TypeError(f"the covariance must hold real numbers, not {matrix.dtype}")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"the covariance must be a square matrix, and its shape is {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("the covariance holds NaN or infinity")
    variances = np.diag(matrix).astype(np.float64)
    if variances.min() <= 0:
        raise ValueError(
            f"the covariance is not positive definite: variance {variances.argmin()} is not above 0"
        )
    scale = variances**-0.5
    correlation = matrix * scale
    correlation *= scale[:, None]
    skew = correlation - correlation.T
    if skew.max() > SYMMETRY_TOLERANCE:
        raise ValueError("the covariance is not symmetric; for a factor L, pass L @ L.T")
    skew /= 2
    correlation -= skew
    return variances, correlation


def _precisions(correlation: Floats) -> tuple[Floats, Floats]:
    """Each coordinate's precision given all the others, and given only those before it."""
    singular = ValueError(
        "the covariance is not positive definite; an estimate from no more draws than dimensions "
        "is singular, and needs more draws or a ridge on its diagonal"
    )
    try:
        whitener = inverse_cholesky(correlation)
    except np.linalg.LinAlgError:
        raise singular from None
    given_all = np.einsum("ij,ij->j", whitener, whitener)
    # Rounding lets Cholesky through some singular matrices, whose KL would then be rounding error alone.
    if not given_all.sum() < 0.1 / np.finfo(np.float64).eps:
        raise singular
    return given_all, np.square(np.diag(whitener))


def meanfield_variances(covariance: ArrayLike) -> Floats:
    """Variances 1/(Σ⁻¹)ᵢᵢ of the diagonal Gaussian q that minimises KL(q ‖ N(μ, Σ))."""
    variances, correlation = _variances_and_correlation(covariance)
    return variances / _precisions(correlation)[0]


def meanfield_kl(covariance: ArrayLike) -> float:
    """KL(q ‖ N(μ, Σ)) in nats for the best diagonal Gaussian q: ½(Σᵢ log (Σ⁻¹)ᵢᵢ + log det Σ).

    This is the price of mean-field of Farquhar, Smith and Gal, appendix B.2. It is 0 for a diagonal Σ and
    does not change when a coordinate is rescaled.

    Args:
        covariance: Σ, (dimensions, dimensions).

    Raises:
        ValueError: unless Σ is a finite, symmetric, positive definite matrix.

    >>> round(meanfield_kl([[1.0, 0.9], [0.9, 1.0]]), 4)
    0.8304
    """
    given_all, given_earlier = _precisions(_variances_and_correlation(covariance)[1])
    # Each ratio is at least 1, so rounding cannot make the sum negative.
    return float(np.log(given_all / given_earlier).sum() / 2)
