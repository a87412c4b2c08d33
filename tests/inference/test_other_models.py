"""A likelihood, a prior and a network that the package has never heard of work with every method."""

import runpy
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import softmax

from bnnexp.inference.methods import REFERENCE, approximations
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior, Prior
from bnnexp.numerics.target import Target


@dataclass(frozen=True, eq=False)
class Logistic(Prior):
    """Its centre is far from its Gaussian part's, so a method that sees only that part fails."""

    def log_density(self, z):
        return (
            torch.nn.functional.logsigmoid(4 * z - 4) + torch.nn.functional.logsigmoid(4 - 4 * z) + np.log(4)
        ).sum(-1)


@dataclass(frozen=True)
class Wave(Network):
    """w₀ sin x + w₁."""

    inputs, outputs, fan_in = 1, 1, np.ones(2, dtype=int)

    def forward(self, weights, x):
        return weights[..., None, :1] * x.sin() + weights[..., None, 1:]


X = np.linspace(-1.5, 1.5, 12)[:, None]
Poisson = runpy.run_path(str(Path(__file__).parents[1] / "extending/test_new_likelihood.py"))["Poisson"]
COUNTS = np.random.default_rng(0).poisson(np.exp(0.5 * X[:, 0] + 1.2)).astype(float)
VALUES = np.random.default_rng(0).normal(0.5 * X[:, 0], 1.0)
LINE, WIDE = Perceptron((1, 1)), np.full(2, 0.7)
GRID = np.dstack(np.meshgrid(*[np.linspace(-2.5, 3, 221)] * 2)).reshape(-1, 2)
# Each target, its feature, and the logarithms of its likelihood and its prior as scipy has them.
CASES = {
    "likelihood": (
        Target(Model(LINE, Poisson(), GaussianPrior(WIDE)), X, COUNTS),
        X[:, 0],
        lambda f: stats.poisson.logpmf(COUNTS, np.exp(f)),
        lambda w: stats.norm(0, 0.7).logpdf(w).sum(axis=1),
    ),
    "prior and network": (
        Target(Model(Wave(), FixedNoise(1.0), Logistic(WIDE)), X, VALUES),
        np.sin(X[:, 0]),
        lambda f: stats.norm.logpdf(VALUES, f),
        lambda w: stats.logistic(1, 0.25).logpdf(w).sum(axis=1),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("case", "method"), list(product(CASES, [REFERENCE, *approximations()])))
def test_every_method_finds_the_posterior_that_quadrature_gives(case, method):
    target, feature, log_likelihood, log_prior = CASES[case]
    log_likelihoods = log_likelihood(GRID[:, :1] * feature + GRID[:, 1:])
    log_joint = log_likelihoods.sum(axis=1) + log_prior(GRID)
    mass = softmax(log_joint)
    mean, sd = mass @ GRID, np.sqrt(mass @ GRID**2 - (mass @ GRID) ** 2)

    budget = Budget(
        Sampling(2, 60, 250, X, gradients=120_000 if method == "nuts" else 30_000),
        Training(3000 if method == "ensemble" else 900),
    )
    posterior = Method(method).fit(target, budget, 0)
    draws = posterior.arrays["draws"].reshape(-1, 2)
    assert not posterior.reason
    assert (draws.mean(axis=0) - mean) / sd == pytest.approx(0, abs=0.25)
    if method == "ensemble":
        np.testing.assert_allclose(draws, [GRID[mass.argmax()]] * len(draws), atol=0.02)
        return
    # The two weights are correlated at less than 0.5, which takes at most an eighth from mean-field's spread.
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.2)
    expected = -np.log(mass @ np.exp(log_likelihoods))
    assert predict(posterior, X, target.y).nll == pytest.approx(expected, rel=0.06)
    if method == "full":
        evidence = np.logaddexp.reduce(log_joint) + 2 * np.log(5.5 / 220)
        assert posterior.diagnostics["elbo"] == pytest.approx(evidence, abs=0.1)
