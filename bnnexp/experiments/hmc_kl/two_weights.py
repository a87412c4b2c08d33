"""The paper's data, and the unit behind Figure 2."""

from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.datasets import make_moons

from bnnexp.numerics.gaussian import Floats, Gaussian, meanfield_kl, meanfield_variances
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target, outputs_of


def moons() -> tuple[Floats, Floats]:
    return make_moons(500, noise=0.1, random_state=0)


def two_weight_posterior(seed: int) -> dict[str, Any]:
    """Logistic regression on the first input of 20 rows: its density on a grid, and the fits to a chain."""
    x, y = moons()
    x, y = x[:20, :1] + 1, y[:20]  # off centre, so that the weight and the bias trade off
    model = Model(Perceptron((1, 1)), Bernoulli(), GaussianPrior(np.full(2, 3.0)))
    sampler = Sampler("hmc", warmup=200, draws=10_000, steps=10, jitter=0.5)
    fit = Gaussian.fit(run_chain(Target(model, x, y), sampler, seed_from("two weights", seed)).draws)
    axes = np.linspace(fit.mean - 3.5 * fit.sd, fit.mean + 3.5 * fit.sd, 71).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    logits = outputs_of(model.network, grid, x)[..., 0]
    log_density = log_expit(logits * (2 * y - 1)).sum(axis=1) - np.square(grid / model.prior.sd).sum(1) / 2
    return {
        "grid": grid,
        "mass": softmax(log_density),
        "mean": fit.mean,
        "full": fit.covariance,
        "meanfield": np.diag(meanfield_variances(fit.covariance)),
        "kl": meanfield_kl(fit.covariance),
    }
