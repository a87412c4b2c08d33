"""Each cheap method against the posterior that it should give exactly."""

import numpy as np
import pytest
from models import model_of
from scipy import stats
from scipy.special import softmax

from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, LOG_NOISE_SD, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code

RNG = np.random.default_rng(0)
X = RNG.multivariate_normal(np.zeros(3), 0.9 + 0.1 * np.eye(3), 40)
Y = X @ [1.0, -0.5, 0.25] + 0.5 + RNG.normal(0, 0.5, 40)
DESIGN = np.column_stack([X, np.ones(40)])
PRIOR_SD = 0.7


def fitted(method, noise=0.5, steps=6000, rows=40):
    model = model_of(Perceptron((3, 1)), FixedNoise(noise) if noise else LearnedNoise(), (PRIOR_SD,))
    budget = Budget(Sampling(2, 20, 40, X), Training(steps))
    return Method(method).fit(Target(model, X[:rows], Y[:rows]), budget, 0)


def exact(noise):
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / noise**2 + np.eye(4) / PRIOR_SD**2)
    return covariance @ DESIGN.T @ Y / noise**2, covariance


@pytest.mark.slow
# Adam's last steps leave a low-rank fit's variances up to 15% off.
@pytest.mark.parametrize(("method", "error"), [("laplace", 0.09), ("low_rank", 0.2)])
def test_linear_regression_has_its_exact_posterior(method, error):
    posterior, (mean, covariance) = fitted(method), exact(0.5)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (posterior.arrays["draws"] - mean).T)
    # 4,000 draws give a mean within 0.016 and a variance within 0.022, at one standard error.
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.06)
    np.testing.assert_allclose(np.cov(whitened), np.eye(4), atol=error)
    np.testing.assert_allclose(
        predict(posterior, X).spread[:, 0] ** 2, np.diag(DESIGN @ covariance @ DESIGN.T), rtol=error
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
    found = fitted("laplace", noise=None, steps=300, rows=8).parameters()
    assert found.mean() == pytest.approx(mass @ grid, abs=0.02)
    assert found.var() == pytest.approx(mass @ (grid - mass @ grid) ** 2, rel=0.1)


@pytest.mark.parametrize("method", ["laplace", "ensemble"])
def test_a_mode_that_was_not_reached_is_not_trusted(method):
    assert fitted(method, noise=1e-3, steps=30).reason.code == Code.STILL_MOVING


def test_a_richer_family_counts_the_gradients_of_its_start():
    counts = {name: fitted(name, steps=300).diagnostics["gradients"] for name in ("meanfield", "low_rank")}
    assert counts == {"meanfield": 300 * 16, "low_rank": 2 * 300 * 16}


@pytest.mark.parametrize("method", ["meanfield", "full", "laplace"])
def test_a_batch_of_fits_is_each_data_sets_own_fit(method):
    model = model_of(Perceptron((3, 1)), FixedNoise(0.5), (PRIOR_SD,))
    target, budget = Target(model, X.reshape(2, 20, 3), Y.reshape(2, 20)), Budget(training=Training(300, 2))
    for index, together in enumerate(Method(method).fit_each(target, budget, [5, 6])):
        alone = Method(method).fit(target.of_fits(index), budget, 5 + index)
        np.testing.assert_allclose(together.arrays["draws"], alone.arrays["draws"], atol=1e-3)
        assert together.diagnostics["gradients"] == alone.diagnostics["gradients"]


def test_laplace_is_exact_under_a_factored_prior():
    shift, factor = np.array([0.5, 0, 0, 1]), np.random.default_rng(1).normal(size=(4, 2))
    model = Model(Perceptron((3, 1)), FixedNoise(0.5), GaussianPrior.factored(shift, factor))
    draws = Method("laplace").fit(Target(model, X, Y), Budget(training=Training(300)), 0).arrays["draws"]
    design = DESIGN @ factor
    covariance = factor @ np.linalg.inv(design.T @ design / 0.25 + np.eye(2)) @ factor.T
    mean, sd = shift + covariance @ DESIGN.T @ (Y - DESIGN @ shift) / 0.25, np.sqrt(covariance.diagonal())
    assert (draws.mean(axis=0) - mean) / sd == pytest.approx(0, abs=0.06)
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.05)


def test_the_control_has_the_priors_moments_whatever_the_data():
    draws = fitted("prior", noise=None).arrays["draws"]
    sds = np.append([PRIOR_SD] * 4, LOG_NOISE_SD)
    np.testing.assert_allclose((draws.mean(axis=0) - [0, 0, 0, 0, LOG_NOISE_MEAN]) / sds, 0, atol=0.06)
    np.testing.assert_allclose(draws.std(axis=0), sds, rtol=0.04)
