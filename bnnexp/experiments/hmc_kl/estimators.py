"""What is measured on the chains' draws."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bnnexp.experiments.hmc_kl.mixture import RIDGE
from bnnexp.experiments.hmc_kl.surrogates import unlinked
from bnnexp.experiments.hmc_kl.symmetry import Symmetry
from bnnexp.numerics.gaussian import Floats, Gaussian, meanfield_kl

FEW_DRAWS = 0.6  # for each dimension; below it, the draws' inner products are the quicker way to the KL


@dataclass(frozen=True)
class ChainKL:
    """Mean-field KLs in nats of one Gaussian fitted to a chain."""

    kl: float
    null: float  # the same after the links between weights are broken


@dataclass(frozen=True, eq=False)
class SymmetricKL:
    """The mean-field KL in nats of one Gaussian fitted to some chains and all their symmetric copies."""

    uncorrected: float
    # The jackknife's pseudo-values, one a chain: their mean is free of the bias that falls as 1/draws, and
    # their spread gives its standard error.
    shares: Floats


def fitted_kl(covariance: Floats) -> float:
    """NaN where it is singular: the chain is stuck, or its weights so large that rounding swamps a ridge."""
    try:
        return meanfield_kl(covariance)
    except ValueError:
        return math.nan


def _kl_from_gram(centred: Floats) -> float:
    """`single_kl` by factorising a matrix of only draws × draws; `centred` is A, with Σ = AᵀA + εI.

    With G = A Aᵀ + εI, Woodbury's identity gives ε Σ⁻¹ = I − Aᵀ G⁻¹ A, and Sylvester's gives
    det(Σ/ε) = det(G/ε).
    """
    factor = linalg.cholesky(centred @ centred.T + RIDGE * np.eye(len(centred)), lower=True)
    spanned = linalg.solve_triangular(factor, centred, lower=True, check_finite=False)
    leverages = np.einsum("ij,ij->j", spanned, spanned)
    return float(np.log1p(-leverages).sum() + np.log(np.diag(factor) ** 2 / RIDGE).sum()) / 2


def single_kl(draws: Floats) -> float:
    if len(draws) < FEW_DRAWS * draws.shape[1]:
        centred = (draws - draws.mean(axis=0)) / math.sqrt(len(draws))
        # Otherwise rounding nears the ridge, and `fitted_kl` has to judge.
        if np.vdot(centred, centred) < 1e11 * RIDGE:
            return _kl_from_gram(centred)
    return fitted_kl(Gaussian.fit(draws, RIDGE).covariance)


def chain_kl(draws: Floats, rng: np.random.Generator) -> ChainKL:
    """The KL of (draws, dims), and its null.

    The null is never subtracted: slow correlated directions raise it without raising the KL.
    """
    return ChainKL(single_kl(draws), single_kl(unlinked(draws, rng)))


def symmetric_kl(symmetry: Symmetry, moments: Floats) -> SymmetricKL:
    """From the `Symmetry.moments` of two or more equally long chains, (chains, moments).

    The jackknife leaves out whole chains, which are independent however slowly each of them moves.
    """
    count, total = len(moments), moments.sum(axis=0)
    whole = fitted_kl(symmetry.covariance(total / count))
    without = np.array([fitted_kl(symmetry.covariance((total - own) / (count - 1))) for own in moments])
    return SymmetricKL(whole, count * whole - (count - 1) * without)


def evenly_spaced(draws: Floats, count: int) -> Floats:
    """At most `count` of the draws, from the first to the last."""
    return draws[np.linspace(0, len(draws) - 1, min(count, len(draws))).round().astype(int)]
