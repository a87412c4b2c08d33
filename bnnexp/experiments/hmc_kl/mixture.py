"""Gaussian mixtures chosen by BIC: scikit-learn's answer, without its iterations where they change nothing.

scikit-learn starts EM from k-means clusters. In many dimensions a draw is so much likelier under the
Gaussian of its own cluster than under any other that the responsibilities stay 0 or 1, and the start is
already EM's fixed point. That is checked, and scikit-learn does the fit whenever it fails to hold.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.blas import dtrmm
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from bnnexp.numerics.gaussian import Floats, Gaussian, inverse_cholesky

RIDGE = 1e-6
MAX_COMPONENTS = 4
# A responsibility of e⁻¹⁰⁰ moves no variance by as much as the rounding error of the ridge.
DECISIVE_NATS = 100.0

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Mixture:
    """Full-covariance Gaussians fitted by EM; `dominant()` computes the heaviest of them."""

    weights: Floats
    bic: float
    converged: bool
    dominant: Callable[[], Gaussian]


def _log_density(points: Floats, members: Mask) -> Floats:
    """Of every point (draws, dims), under the Gaussian fitted to the members; without the 2π term."""
    gaussian = Gaussian.fit(points[members], RIDGE)
    whitener = inverse_cholesky(gaussian.covariance)
    whitened = dtrmm(1.0, whitener, (points - gaussian.mean).T, lower=True)
    return np.log(np.diag(whitener)).sum() - np.einsum("ij,ij->j", whitened, whitened) / 2


def _log_density_from_gram(gram: Floats, dims: int, members: Mask) -> Floats:
    """`_log_density` from the points' inner products, factorising a matrix of only members × members.

    With m centred members in the rows of A and G = A Aᵀ + m ε I, Woodbury's identity gives
    Σ⁻¹ = (I − Aᵀ G⁻¹ A)/ε, and Sylvester's gives det Σ = ε^(dims − m) det(G/m).
    """
    count = int(members.sum())
    products = gram[members]
    with_mean = products.mean(axis=0)
    mean_squared = with_mean[members].mean()
    products -= with_mean
    products -= (with_mean[members] - mean_squared)[:, None]
    inner = products.compress(members, axis=1)
    inner[np.diag_indices(count)] += count * RIDGE
    whitener = inverse_cholesky(inner)

    distances = np.empty(len(gram))
    # For a member the general form reduces to this, which is cheaper and cancels less.
    distances[members] = count * (1 - count * RIDGE * np.einsum("ij,ij->j", whitener, whitener))
    spanned = whitener @ products.compress(~members, axis=1)
    lengths = (np.diag(gram) - 2 * with_mean + mean_squared)[~members]
    distances[~members] = (lengths - np.einsum("ij,ij->j", spanned, spanned)) / RIDGE
    log_det = (dims - count) * math.log(RIDGE) - np.log(count * np.diag(whitener) ** 2).sum()
    return -(log_det + distances) / 2


def _fixed_point(
    points: Floats, components: int, seed: int, log_density: Callable[[Mask], Floats]
) -> Mixture | None:
    """The mixture of the k-means clusters, or None if EM would move away from it."""
    count, dims = points.shape
    labels = np.zeros(count, dtype=np.intp)
    if components > 1:
        labels = KMeans(components, n_init=1, random_state=seed).fit(points).labels_
    weights = np.bincount(labels, minlength=components) / count
    if not weights.all():
        return None
    joint = np.array([math.log(weight) + log_density(labels == k) for k, weight in enumerate(weights)])
    own = joint[labels, np.arange(count)]
    if ((joint > own - DECISIVE_NATS).sum(axis=0) > 1).any():
        return None
    parameters = components * (dims * (dims + 3) // 2 + 1) - 1
    bic = -2 * own.sum() + count * dims * math.log(2 * math.pi) + parameters * math.log(count)
    return Mixture(weights, float(bic), True, lambda: Gaussian.fit(points[labels == weights.argmax()], RIDGE))


def _iterated(points: Floats, components: int, seed: int) -> Mixture:
    fit = GaussianMixture(components, covariance_type="full", reg_covar=RIDGE, random_state=seed).fit(points)
    heaviest = fit.weights_.argmax()
    dominant = Gaussian(fit.means_[heaviest], fit.covariances_[heaviest])
    return Mixture(fit.weights_, float(fit.bic(points)), fit.converged_, lambda: dominant)


def _distinct(points: Floats, most: int) -> int:
    """How many of the points differ, counting no further than `most`."""
    seen: set[bytes] = set()
    for point in points:
        seen.add(point.tobytes())
        if len(seen) == most:
            break
    return len(seen)


def fit_mixtures(draws: ArrayLike, seed: int) -> list[Mixture]:
    """Mixtures of 1 to 4 components for (draws, dims), as `GaussianMixture(k, random_state=seed)` fits them.

    A stuck chain gets no more components than it has distinct draws.
    """
    points = np.ascontiguousarray(draws, dtype=np.float64)
    count, dims = points.shape
    log_density = partial(_log_density, points)
    if count <= dims:
        centred = points - points.mean(axis=0)
        log_density = partial(_log_density_from_gram, centred @ centred.T, dims)
    sizes = range(1, _distinct(points, MAX_COMPONENTS) + 1)
    with warnings.catch_warnings():
        # Reported in `Mixture.converged` instead.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return [_fixed_point(points, k, seed, log_density) or _iterated(points, k, seed) for k in sizes]


def best_mixture(draws: ArrayLike, seed: int) -> Mixture:
    """The mixture with the lowest BIC."""
    return min(fit_mixtures(draws, seed), key=lambda mixture: mixture.bic)
