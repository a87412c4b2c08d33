"""The default model on the kinds of table that a plain Gaussian network gets wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes, make_moons

import bnnexp
from bnnexp import BayesianClassifier, BayesianRegressor

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
# A tenth of the default's work.
SMALL = {"chains": 2, "gradients": 240_000}
RNG = np.random.default_rng(0)
X, NOISE = pd.DataFrame(RNG.uniform(-2, 2, (600, 2)), columns=["a", "b"]), RNG.normal(size=600)
LINE, TRAIN, TEST = 2 * X.a + X.b / 2, slice(200), slice(200, None)


def fitted(y, x=X, **settings):
    model = BayesianRegressor(**SMALL | settings).fit(x[TRAIN], y[TRAIN])
    assert not model.diagnostics_["warning"]
    return model


def coverage(model, x, y):
    low, high = model.predict_quantiles(x[TEST], [0.05, 0.95]).T
    return ((low <= y[TEST]) & (y[TEST] <= high)).mean()


def test_rare_large_errors_cost_little_more_than_under_their_true_distribution():
    errors = stats.t(2, scale=0.1)
    y = LINE + errors.rvs(600, random_state=0)
    assert fitted(y).log_density(X[TEST], y[TEST]).mean() > errors.logpdf((y - LINE)[TEST]).mean() - 0.15


def test_a_target_that_is_never_negative_is_never_predicted_to_be(tmp_path):
    y = np.exp(X.a + NOISE / 2)
    fitted(y).save(tmp_path / "m.npz")
    model = bnnexp.load_model(tmp_path / "m.npz")
    assert model.predict_quantiles(3 * X, [0.001]).min() >= 0 and model.predict(3 * X).min() >= 0
    assert 0.84 < coverage(model, X, y) < 0.97


def test_a_gap_or_a_new_label_widens_the_interval_by_what_it_hides():
    x = X.assign(store=[f"store {n % 12}" for n in range(600)])
    y = LINE + np.arange(600) % 12 / 2 + NOISE / 10
    model = fitted(y, x)
    for unknown in x.assign(a=np.nan), x.assign(store=x.store + "b"), x.assign(a=np.nan, store=None):
        assert 0.8 < coverage(model, unknown, y) < 0.99
    mixed = x[:4].assign(a=[np.nan, 1, np.nan, 0])
    np.testing.assert_allclose(model.predict(mixed), [model.predict(mixed[n : n + 1])[0] for n in range(4)])


def test_one_wild_cell_is_named_and_spoils_nothing_and_a_far_row_is_wide_but_finite():
    with pytest.warns(UserWarning, match="row 7: 'a'.*99999"):
        model = fitted(LINE + NOISE / 10, X.assign(a=X.a.mask(X.index == 7, 99999)), gradients=600_000)
    assert np.abs(model.predict(X[TEST]) - LINE[TEST]).mean() < 0.06
    rows = pd.DataFrame({"a": [0, 0], "b": [0, 1e7]})
    (_, (near, far)), (_, (low, high)) = (
        model.predict(rows, return_std=True),
        model.predict_quantiles(rows, [0.05, 0.95]),
    )
    assert far > 3 * near and 1.5 < (high - low) / far < 4


def test_a_missed_pattern_is_warned_of_and_the_same_values_shuffled_are_not():
    y = np.sin(30 * X.a) + NOISE / 10
    with pytest.warns(RuntimeWarning, match="residuals.*'a'"):
        BayesianRegressor(**SMALL, depth=0).fit(X, y)
    fitted(RNG.permutation(y), depth=0)


def test_a_curved_boundary_is_found_and_a_linear_model_says_that_it_has_missed_it():
    x, y = make_moons(600, noise=0.15, random_state=0)
    model = BayesianClassifier(**SMALL).fit(x[:150], y[:150])
    assert model.score(x[150:], y[150:]) > 0.96 and not model.diagnostics_["warning"]
    with pytest.warns(RuntimeWarning, match="residuals"):
        BayesianClassifier(**SMALL, depth=0).fit(x, y)


@pytest.mark.parametrize("method", ["laplace", "ensemble"])
def test_a_mode_with_more_weights_than_rows_is_not_overconfident(method):
    y = LINE + NOISE
    assert coverage(BayesianRegressor(method=method, restarts=2).fit(X[:60], y[:60]), X, y) > 0.8


@pytest.mark.filterwarnings("ignore")
def test_the_model_does_not_depend_on_n_jobs():
    one, two = (
        BayesianRegressor(chains=2, gradients=1000, n_jobs=jobs).fit(X[:50], LINE[:50]) for jobs in (None, 2)
    )
    np.testing.assert_array_equal(one.predict(X), two.predict(X))


@pytest.mark.parametrize("common", [0.0, 50.0])
def test_a_target_that_mostly_has_one_value_keeps_the_others_in_its_mean_and_interval(common):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(600) < 0.2, rng.gamma(4, 250, 600), common)
    model = fitted(y)
    mean, sd = model.predict(X[TEST], return_std=True)
    assert (mean.mean(), sd.mean()) == pytest.approx((y[TRAIN].mean(), y[TRAIN].std()), rel=0.2)
    assert coverage(model, X, y) > 0.88


def test_a_constant_target_is_predicted_in_its_own_units():
    mean, sd = fitted(np.full(600, 5e-6), depth=0).predict(X, return_std=True)
    assert mean == pytest.approx(5e-6, rel=1e-3) and sd.max() < 5e-9


def test_nuts_mixes_under_its_default_prior_on_a_noisy_table():
    x, y = load_diabetes(return_X_y=True)
    model = BayesianRegressor(method="nuts", depth=1, ess=200, **SMALL).fit(x[:200], y[:200])
    assert model.diagnostics_["reference"] == "mixed"
