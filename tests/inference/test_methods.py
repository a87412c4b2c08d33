"""Each cheap method against the posterior that it should give exactly."""

import numpy as np
import pytest
from models import model_of
from scipy import stats
from scipy.special import softmax

from bnnexp.inference.methods import nuts
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Effort, Sampling, Training
from bnnexp.numerics.model import LOG_NOISE_MEAN, LOG_NOISE_SD, Architecture, Problem

RNG = np.random.default_rng(0)
X = RNG.multivariate_normal(np.zeros(3), 0.9 + 0.1 * np.eye(3), 40)
Y = X @ [1.0, -0.5, 0.25] + 0.5 + RNG.normal(0, 0.5, 40)
DESIGN = np.column_stack([X, np.ones(40)])
PRIOR_SD = 0.7


def fitted(method, noise=0.5, steps=6000, rows=40):
    model = model_of(Architecture((3, 1)), "gaussian", (PRIOR_SD,), noise=noise)
    effort = Effort(Sampling(2, 20, 40, X), Training(steps))
    return Method(method).fit(Problem(model, X[:rows], Y[:rows]), effort, 0)


def exact(noise):
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / noise**2 + np.eye(4) / PRIOR_SD**2)
    return covariance @ DESIGN.T @ Y / noise**2, covariance


@pytest.mark.slow
@pytest.mark.parametrize("method", ["laplace", "full", "low_rank"])
def test_linear_regression_has_its_exact_posterior(method):
    posterior, (mean, covariance) = fitted(method), exact(0.5)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (posterior.arrays["draws"] - mean).T)
    # 4,000 draws give a mean within 0.016 and a variance within 0.022, at one standard error.
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.06)
    np.testing.assert_allclose(np.cov(whitened), np.eye(4), atol=0.09)
    np.testing.assert_allclose(
        predict(posterior, X)["spread"][:, 0] ** 2, np.diag(DESIGN @ covariance @ DESIGN.T), rtol=0.1
    )
    assert not posterior.reason


def test_every_member_of_an_ensemble_finds_the_one_mode():
    posterior = fitted("ensemble", steps=3000)
    np.testing.assert_allclose(posterior.arrays["draws"], [exact(0.5)[0]] * 2, atol=2e-3)
    assert posterior.diagnostics["gradients"] == 2 * 3000 and not posterior.reason


def test_laplace_integrates_over_a_learned_noise():
    grid, design = np.linspace(-5, 3, 400), DESIGN[:8]
    evidence = [
        stats.multivariate_normal(cov=PRIOR_SD**2 * design @ design.T + np.exp(2 * s) * np.eye(8)).logpdf(
            Y[:8]
        )
        for s in grid
    ]
    mass = softmax(evidence + stats.norm(LOG_NOISE_MEAN, LOG_NOISE_SD).logpdf(grid))
    found = fitted("laplace", noise=None, steps=300, rows=8).log_noise()
    assert found.mean() == pytest.approx(mass @ grid, abs=0.02)
    assert found.var() == pytest.approx(mass @ (grid - mass @ grid) ** 2, rel=0.1)


@pytest.mark.parametrize("method", ["laplace", "ensemble"])
def test_a_mode_that_was_not_reached_is_not_trusted(method):
    assert "log density still moving" in fitted(method, noise=1e-3, steps=30).reason


def test_a_richer_family_counts_the_gradients_of_its_start():
    counts = {name: fitted(name, steps=300).diagnostics["gradients"] for name in ("meanfield", "low_rank")}
    assert counts == {"meanfield": 300 * 16, "low_rank": 2 * 300 * 16}


@pytest.mark.parametrize(("stopped", "key"), [("draws", "draws"), ("ess", "warmup"), ("budget", "warmup")])
def test_advice_on_divergences_names_warmup_only_where_the_user_has_that_key(stopped, key):
    assert nuts.advice_for(stopped)[1] == f"raise {key}"
