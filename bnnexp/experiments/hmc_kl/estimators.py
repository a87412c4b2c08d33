"""What is measured on one chain's draws."""

import math
from dataclasses import dataclass

import numpy as np

from bnnexp.numerics.gaussian import Floats, Gaussian, meanfield_kl
from bnnexp.numerics.mcmc.diagnostics import ess
from bnnexp.numerics.mixture import RIDGE
from bnnexp.numerics.modes import unimodality_p_value
from bnnexp.numerics.surrogates import shifted_apart

MIN_DRAWS_FOR_MODES = 100


@dataclass(frozen=True)
class ChainKL:
    """Mean-field KLs in nats of one Gaussian fitted to a chain."""

    kl: float
    null: float  # the same after the links between weights are broken
    corrected: float  # with the part of the bias that falls as 1/draws removed


def fitted_kl(fit: Gaussian) -> float:
    """NaN where the weights are so large that rounding swamps the ridge."""
    try:
        return meanfield_kl(fit.covariance)
    except ValueError:
        return math.nan


def single_kl(draws: Floats) -> float:
    return fitted_kl(Gaussian.fit(draws, RIDGE))


def chain_kl(draws: Floats, rng: np.random.Generator) -> ChainKL:
    """The KL of (draws, dims), its null, and Quenouille's correction from the two halves.

    The null is never subtracted: slow correlated directions raise it without raising the KL.
    """
    kl = single_kl(draws)
    first, second = map(single_kl, np.array_split(draws, 2))
    return ChainKL(kl, single_kl(shifted_apart(draws, rng)), 2 * kl - (first + second) / 2)


def evenly_spaced(draws: Floats, count: int) -> Floats:
    """At most `count` of the draws, from the first to the last."""
    return draws[np.linspace(0, len(draws) - 1, min(count, len(draws))).round().astype(int)]


def mode_evidence(draws: Floats) -> tuple[float, int]:
    """A p-value against "every weight has one mode", and the number of weights too slow to test.

    Each weight is thinned to its own effective size; Bonferroni's correction covers the many weights.
    """
    sizes = np.nan_to_num(ess(draws[None]), nan=1.0)
    # Powers of two, so that the test simulates few null distributions.
    strides = 2 ** np.ceil(np.log2(np.maximum(len(draws) / sizes, 1))).astype(int)
    testable = len(draws) // strides >= MIN_DRAWS_FOR_MODES
    smallest = min(
        (unimodality_p_value(draws[::stride, strides == stride]).min() for stride in set(strides[testable])),
        default=math.nan,
    )
    return float(np.minimum(smallest * testable.sum(), 1)), int((~testable).sum())
