"""Scores on the held-out rows, each with an interval over the rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from bnnexp.claims import CONFIDENCE, Estimate
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction, ValuePrediction

RESAMPLES = 500
CALIBRATION_BINS = 10
COVERAGE = 0.9


@dataclass(frozen=True)
class Bootstrap:
    """Rubin's Bayesian bootstrap of the rows. Equal rows share a weight, since they are one observation."""

    weights: Floats  # (1 + resamples, rows), each summing to 1; the first weighs all rows alike
    distinct: int  # rows

    @classmethod
    def of(cls, groups: NDArray[np.intp], rng: np.random.Generator) -> "Bootstrap":
        drawn = rng.standard_exponential((RESAMPLES, groups.max() + 1))[:, groups]
        weights = np.vstack([np.ones(len(groups)), drawn])
        return cls(weights / weights.sum(axis=1, keepdims=True), int(groups.max()) + 1)

    @classmethod
    def plain(cls, rows: int) -> "Bootstrap":
        """For where no interval is wanted: its one resample weighs all rows alike too."""
        return cls(np.full((2, rows), 1 / rows), rows)

    def means(self, values: NDArray[np.generic]) -> Floats:
        """(rows, ...) -> (1 + resamples, ...). BLAS would make the last digits depend on the threads."""
        return np.einsum("sr,r...->s...", self.weights, values.astype(np.float64))


def interval(statistic: Floats) -> Estimate:
    """From a statistic under each of a `Bootstrap`'s weightings."""
    with np.errstate(invalid="ignore"):  # a probability of 0 makes a loss infinite
        low, high = np.quantile(statistic[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(statistic[0]), float(low), float(high))


def confidence_bins(probabilities: Floats, y: Floats) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Each row's bin by its top probability (rows, bins), that probability, and whether it was right."""
    confidence = probabilities.max(axis=1)
    right = np.where(np.isnan(confidence), np.nan, probabilities.argmax(axis=1) == y)
    bins = np.minimum(np.floor(confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)
    return bins[:, None] == np.arange(CALIBRATION_BINS), confidence, right


def held_out_scores(fit: Prediction, y: Floats, rows: Bootstrap) -> dict[str, Estimate]:
    """`y` is each row's class, or its target in the file's units."""
    found = {"test_nll": rows.means(fit.nll)}
    if isinstance(fit, ValuePrediction):
        found["rmse"] = np.sqrt(rows.means((fit.mean[:, 0] - y) ** 2))
        found["coverage"] = rows.means(fit.covered(COVERAGE))
    else:
        bins, confidence, right = confidence_bins(fit.mean, y)
        found["accuracy"] = rows.means(right)
        found["calibration_error"] = np.abs(rows.means(bins * (right - confidence)[:, None])).sum(axis=1)
    return {name: interval(statistic) for name, statistic in found.items()}


def separation(near: Prediction, away: Prediction, near_rows: Bootstrap, away_rows: Bootstrap) -> Estimate:
    """The AUROC: the chance that the classes' entropy is higher at a row away from the data than on them."""
    own, others = (entr(fit.mean).sum(axis=1) for fit in (near, away))
    if np.isnan(own).any() or np.isnan(others).any():
        return Estimate()
    order = np.argsort(own)
    below = np.pad(near_rows.weights[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
    lower, upper = (np.searchsorted(own[order], others, side) for side in ("left", "right"))
    return interval((away_rows.weights * (below[:, lower] + below[:, upper])).sum(axis=1) / 2)
