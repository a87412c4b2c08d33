"""The control on a KL between two fitted Gaussians: whether draws from either predict anything."""

import math

import numpy as np
from scipy import linalg

from bnnexp.experiments.hmc_kl.estimators import evenly_spaced
from bnnexp.numerics.gaussian import Floats, Gaussian, meanfield_variances
from bnnexp.numerics.model.likelihood import Classification
from bnnexp.numerics.target import Target, outputs_of
from bnnexp.numerics.target.autograd import as_tensor

DRAWS, MOST_ROWS = 300, 1000


def accuracy(target: Target, draws: Floats) -> float:
    """The share of training rows that one draw classifies rightly, on average. A regression has none."""
    likelihood = target.model.likelihood
    if not (isinstance(likelihood, Classification) and np.isfinite(draws).all()):
        return math.nan
    x, y = evenly_spaced(target.x, MOST_ROWS), evenly_spaced(target.y, MOST_ROWS)
    outputs = as_tensor(outputs_of(target.model.network, draws, x))
    return float((likelihood.log_probabilities(outputs).argmax(-1).numpy() == y).mean())


def accuracies(target: Target, chain: Floats, fit: Gaussian, rng: np.random.Generator) -> dict[str, float]:
    """Of the chain's own draws, and of those of its fit, of that fit's mean-field, and of the prior."""
    noise, (prior_mean, prior_sd) = rng.standard_normal((DRAWS, target.size)), target.model.prior_moments()
    try:
        full = fit.mean + noise @ linalg.cholesky(fit.covariance)
        meanfield = fit.mean + noise * np.sqrt(meanfield_variances(fit.covariance))
    except ValueError:  # a singular fit has no KL either
        full = meanfield = noise * math.nan
    draws = {
        "chains": evenly_spaced(chain, DRAWS),
        "full": full,
        "meanfield": meanfield,
        "prior": prior_mean + noise * prior_sd,
    }
    return {f"accuracy_{name}": accuracy(target, own) for name, own in draws.items()}
