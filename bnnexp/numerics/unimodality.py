"""A test for more than one mode, whose false-positive rate is bounded for every unimodal density.

Cut the sorted draws into windows that hold equally many. Under one mode no window is sparser than both a
window to its left and one to its right, so the statistic is the depth of the deepest such valley, over
several window sizes.

Its null distribution needs no assumption about tails or skew. Write the draws as Q(U), with U uniform and
Q the quantile function. One mode makes Q' fall and then rise, so a valley's depth in log width is at most
the range of the log widths that the same windows have in U. That range is simulated once for each layout.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 64  # a mode must fill about three, so one with under 5% of the draws may be missed
LEAST_IN_BIN = 4
SPANS = (1, 2, 4, 8, 16)  # bins in a window
SIMULATIONS = 9999


def _log_widths(edges: NDArray[np.float64], span: int) -> NDArray[np.float64]:
    """(edges, ...) -> (windows, ...); the floor keeps windows of tied draws finite."""
    return np.log(np.maximum(edges[span:] - edges[:-span], np.finfo(np.float64).tiny))


def _deepest_valley(edges: NDArray[np.float64], span: int) -> NDArray[np.float64]:
    """Log density of the lower flanking peak over that of the valley, among disjoint windows."""
    widths = _log_widths(edges, span)
    left = np.minimum.accumulate(widths)[: -2 * span]
    right = np.minimum.accumulate(widths[::-1])[::-1][2 * span :]
    return (widths[span:-span] - np.maximum(left, right)).max(axis=0)


def _spans(bins: int) -> list[int]:
    return [span for span in SPANS if 3 * span <= bins]


@cache
def _null(bins: int, in_bin: int) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Each span's mean and standard deviation, which put the spans on one scale, and the sorted maxima."""
    # Up to a common factor, the gaps between uniform order statistics are independent gammas.
    edges = np.random.default_rng(0).standard_gamma(in_bin, (bins + 1, SIMULATIONS)).cumsum(axis=0)
    ranges = np.stack([np.ptp(_log_widths(edges, span), axis=0) for span in _spans(bins)], axis=-1)
    mean, sd = ranges.mean(axis=0), ranges.std(axis=0)
    return mean, sd, np.sort(((ranges - mean) / sd).max(axis=-1))


def _layout(draws: int) -> tuple[int, int]:
    """The number of bins, and the draws in each."""
    in_bin = max(LEAST_IN_BIN, -(-(draws - 1) // BINS))
    return (draws - 1) // in_bin, in_bin


def valley_score(samples: ArrayLike) -> NDArray[np.float64]:
    """The test's statistic, for ranking: (draws, ...) -> (...). Above about 3 is evidence of two modes.

    It is NaN where a draw is not finite, and minus infinity with too few draws to hold a valley.
    """
    ordered = np.moveaxis(np.asarray(samples), 0, -1).copy(order="C")
    ordered.sort()
    draws = ordered.shape[-1]
    finite = np.isfinite(ordered[..., :1]).all(axis=-1) & np.isfinite(ordered[..., -1:]).all(axis=-1)
    bins, in_bin = _layout(draws)
    if bins < 3:
        return np.where(finite, -np.inf, np.nan)
    ranks = (draws - 1 - bins * in_bin) // 2 + in_bin * np.arange(bins + 1)
    edges = np.where(finite, np.moveaxis(ordered[..., ranks], -1, 0), 0).astype(np.float64)
    depths = np.stack([_deepest_valley(edges, span) for span in _spans(bins)], axis=-1)
    mean, sd, _ = _null(bins, in_bin)
    return np.where(finite, ((depths - mean) / sd).max(axis=-1), np.nan)


def unimodality_p_value(samples: ArrayLike) -> NDArray[np.float64]:
    """P-values against "the density has one mode": (draws, ...) -> (...), from 1e-4 to 1.

    The draws must be independent and continuous: thin a chain to its effective size first. A unimodal
    density gives p <= a with probability at most a, and far less often unless it has a flat stretch.
    """
    samples = np.asarray(samples)
    score = valley_score(samples)
    bins, in_bin = _layout(len(samples))
    smaller = np.searchsorted(_null(bins, in_bin)[2], score) if bins >= 3 else 0
    return np.where(np.isnan(score), np.nan, 1 - smaller / (SIMULATIONS + 1))
