"""Whole functions, the table of predictions, and what ArviZ gets."""

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bnnexp

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted", "ignore::UserWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 2))
Y = 100 + 10 * (X @ [1.0, -0.5] + RNG.normal(0, 0.5, 50))
DESIGN = np.column_stack([X, np.ones(50)])
# The prior is N(0, I) on the scaled target.
PRIOR = Y.var() * DESIGN @ DESIGN.T


@pytest.fixture(scope="module")
def linear():
    return bnnexp.BayesianRegressor(method="nuts", depth=0, noise=5.0, prior="unit", scaling="none").fit(X, Y)


def test_functions_have_the_exact_posteriors_covariance_between_rows(linear):
    gain = PRIOR @ np.linalg.inv(PRIOR + 25 * np.eye(50))
    covariance, found = PRIOR - gain @ PRIOR, linear.sample_functions(X, 4000, 0)
    np.testing.assert_allclose(found.mean(axis=0), Y.mean() + gain @ (Y - Y.mean()), atol=0.15)
    np.testing.assert_allclose(np.cov(found.T), covariance, atol=0.08 * covariance.max())


def test_a_seed_gives_the_same_functions_at_any_rows(linear):
    whole = linear.sample_functions(X, 5, random_state=3)
    np.testing.assert_allclose(linear.sample_functions(X[7:9], 5, random_state=3), whole[:, 7:9], rtol=1e-6)
    assert len(np.unique(np.vstack([whole, linear.sample_functions(X, 5, 4)])[:, 0])) == 10
    with pytest.raises(ValueError, match="n_draws=0"):
        linear.sample_functions(X, 0)


@pytest.mark.parametrize("y", [np.exp(Y / 10 - 10), np.where(Y > 100, Y - 100, 0)], ids=["skewed", "zeros"])
def test_the_functions_spread_is_the_tables_epistemic_sd_even_with_gaps(y):
    model = bnnexp.BayesianRegressor(depth=0, chains=2, gradients=160_000).fit(X, y)
    rows = pd.DataFrame([[0.5, 0.5], [np.nan, 0.0]], index=["whole", "gap"])
    table, found = model.predict_table(rows), model.sample_functions(rows, 8000, 0)
    assert list(table) == ["mean", "sd", "epistemic_sd", "low", "high"] and list(table.index) == [
        "whole",
        "gap",
    ]
    assert found[:, 0].std() == pytest.approx(table.epistemic_sd["whole"], rel=1e-4)
    assert found[:, 1].std() == pytest.approx(table.epistemic_sd["gap"], rel=0.25)


def test_leaving_one_out_by_arviz_matches_the_closed_form(linear):
    precision = np.linalg.inv(PRIOR + 25 * np.eye(50))
    errors, variances = precision @ (Y - Y.mean()) / np.diag(precision), 1 / np.diag(precision)
    exact = stats.norm(0, np.sqrt(variances)).logpdf(errors).sum()
    found = arviz.loo(linear.to_arviz(X, Y))
    assert (found.elpd if hasattr(found, "elpd") else found["elpd_loo"]) == pytest.approx(exact, abs=0.3)
    with pytest.raises(ValueError, match="both X and y"):
        linear.to_arviz(X)


def test_the_samplers_statistics_add_up_to_its_totals(linear):
    found, arrays = linear.to_arviz().sample_stats, linear._fitted.posterior.arrays
    assert found.lp.shape == found.diverging.shape == (4, 1000) and found.diverging.dtype == bool
    np.testing.assert_allclose(found.acceptance_rate.mean("draw"), arrays["acceptance"], atol=0.01)
    # The rest is the warm-up's.
    assert 0.5 < found.n_steps.sum() / linear.diagnostics_["gradients"] < 1 and found.n_steps.min() >= 1


def test_a_classifiers_draws_and_likelihood_follow_its_classes():
    labels = np.array(["10", "9", "100"])[np.digitize(Y, [95, 105])]
    model = bnnexp.BayesianClassifier(method="laplace", depth=0, restarts=1, steps=600).fit(X, labels)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(model.sample_functions(X, 4000).mean(axis=0), probabilities, atol=1e-5)
    np.testing.assert_allclose(
        model.predict_table(X)[[f"p_{label}" for label in model.classes_]], probabilities
    )
    pointwise = model.to_arviz(X, labels).log_likelihood.y.to_numpy()[0]
    own = probabilities[labels[:, None] == model.classes_]
    np.testing.assert_allclose(logsumexp(pointwise, axis=0) - np.log(4000), np.log(own), atol=1e-5)
    with pytest.raises(ValueError, match="label '7'"):
        model.to_arviz(X[:1], ["7"])


def test_observed_labels_are_their_places_in_classes():
    labels = np.resize(["ham", "Spam", "eggs"], 50)  # a file's order ignores case, and numpy's does not
    model = bnnexp.BayesianClassifier(depth=0, chains=2, gradients=1000).fit(X, labels)
    np.testing.assert_array_equal(model.classes_[model.to_arviz(X, labels).observed_data["y"]], labels)
