"""Scores on the held-out rows and distances between two posteriors, each with an interval over the rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.claims import CONFIDENCE, Estimate

Predictions = Mapping[str, Floats]  # as `predictive.predict` gives them

RESAMPLES = 500
CALIBRATION_BINS = 10
COVERAGE = 0.9
# Two posteriors agree within these distances.
TOLERANCES = {"prediction": 0.05, "spread": 0.2}
_LEVELS = (np.arange(200) + 0.5) / 200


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

    def means(self, values: NDArray[np.generic]) -> Floats:
        """(rows, ...) -> (1 + resamples, ...). BLAS would make the last digits depend on the threads."""
        return np.einsum("sr,r...->s...", self.weights, values.astype(np.float64))


def interval(statistic: Floats) -> Estimate:
    """From a statistic under each of a `Bootstrap`'s weightings."""
    with np.errstate(invalid="ignore"):  # a probability of 0 makes a loss infinite
        low, high = np.quantile(statistic[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(statistic[0]), float(low), float(high))


def total_variation(a: Predictions, b: Predictions) -> Floats:
    """The share of probability that two predictions of a row place differently, (rows,).

    A regression's predictions count as Gaussians. The distance is then E[tanh(|log p/q|/2)] under their even
    mixture, which is summed over the quantiles of each.
    """
    if "sd" not in a:
        return np.abs(a["mean"] - b["mean"]).sum(axis=1) / 2
    y = np.hstack([p["mean"] + p["sd"] * stats.norm.ppf(_LEVELS) for p in (a, b)])
    log_ratio = stats.norm.logpdf(y, a["mean"], a["sd"]) - stats.norm.logpdf(y, b["mean"], b["sd"])
    return np.tanh(np.abs(log_ratio) / 2).mean(axis=1)


def epistemic_sd(spread: Floats) -> Floats:
    """One number a row: the root mean square over the classes, (rows, classes or 1) -> (rows,)."""
    return np.sqrt(np.mean(spread**2, axis=1))


def distances(fit: Predictions, reference: Predictions, rows: Bootstrap) -> dict[str, Estimate]:
    """The three distances, and the two ratios that say which way the spread errs.

    Spreads are compared as sums over the rows, so that rows which both call certain count for little.
    """
    found = {"prediction_distance": interval(rows.means(total_variation(fit, reference)))}
    for name in ("spread", "shifted_spread"):
        own, true = epistemic_sd(fit[name]), epistemic_sd(reference[name])
        total = np.maximum(rows.means(true), np.finfo(np.float32).tiny)
        found[f"{name}_distance"] = interval(rows.means(np.abs(own - true)) / total)
        found[f"{name}_ratio"] = interval(rows.means(own) / total)
    return found


def plain_distances(fit: Predictions, reference: Predictions) -> dict[str, float]:
    """The distances of `TOLERANCES`, with no interval."""
    own, true = epistemic_sd(fit["spread"]), epistemic_sd(reference["spread"])
    spread = np.abs(own - true).mean() / np.maximum(true.mean(), np.finfo(np.float32).tiny)
    return {"prediction": float(total_variation(fit, reference).mean()), "spread": float(spread)}


def confidence_bins(probabilities: Floats, y: Floats) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Each row's bin by its top probability (rows, bins), that probability, and whether it was right."""
    confidence = probabilities.max(axis=1)
    right = np.where(np.isnan(confidence), np.nan, probabilities.argmax(axis=1) == y)
    bins = np.minimum(np.floor(confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)
    return bins[:, None] == np.arange(CALIBRATION_BINS), confidence, right


def covered(quantiles: Floats, level: float) -> Floats:
    """Whether each target lies in the central interval that holds `level` of its prediction."""
    return np.where(np.isnan(quantiles), np.nan, np.abs(quantiles - 0.5) <= level / 2)


def held_out_scores(fit: Predictions, y: Floats, rows: Bootstrap) -> dict[str, Estimate]:
    """`y` is each row's class, or its target in the file's units."""
    found = {"test_nll": rows.means(fit["nll"])}
    if "sd" in fit:
        found["rmse"] = np.sqrt(rows.means((fit["mean"][:, 0] - y) ** 2))
        found["coverage"] = rows.means(covered(fit["quantile"], COVERAGE))
    else:
        bins, confidence, right = confidence_bins(fit["mean"], y)
        found["accuracy"] = rows.means(right)
        found["calibration_error"] = np.abs(rows.means(bins * (right - confidence)[:, None])).sum(axis=1)
    return {name: interval(statistic) for name, statistic in found.items()}
