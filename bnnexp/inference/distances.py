"""How far apart two posteriors' predictions are, and how near counts as agreeing."""

import numpy as np
from scipy import stats

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction

# Two posteriors agree within these distances.
TOLERANCES = {"prediction": 0.05, "spread": 0.2}
_LEVELS = (np.arange(200) + 0.5) / 200


def total_variation(a: Prediction, b: Prediction) -> Floats:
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


def plain_distances(fit: Prediction, reference: Prediction) -> dict[str, float]:
    """The distances of `TOLERANCES`, with no interval."""
    own, true = epistemic_sd(fit["spread"]), epistemic_sd(reference["spread"])
    spread = np.abs(own - true).mean() / np.maximum(true.mean(), np.finfo(np.float32).tiny)
    return {"prediction": float(total_variation(fit, reference).mean()), "spread": float(spread)}
