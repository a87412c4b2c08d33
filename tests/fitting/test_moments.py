"""The default model's mean, spread and intervals, where a good log-likelihood would hide their faults."""

import json

import numpy as np
import pytest
from scipy.special import expit

import bnnexp
from bnnexp import BayesianClassifier, BayesianRegressor
from bnnexp.fitting.new_units import smoothed

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
SMALL = {"chains": 2, "gradients": 200_000}
RNG = np.random.default_rng(0)
X, NOISE, CHANCE = RNG.normal(size=(800, 2)), RNG.normal(size=800), RNG.random(800)
A, TRAIN, TEST = X[:, 0], slice(400), slice(400, None)


def fitted(y, x=X, **settings):
    model = BayesianRegressor(**SMALL | settings).fit(x[: len(x) // 2], y[: len(x) // 2])
    assert not model.diagnostics_["warning"]
    return model


def covered(found, y):
    return ((found.low <= y) & (y <= found.high)).mean()


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


EVENTS = {
    "losses": np.where(expit(A - 2.3) > CHANCE, -100 + 10 * NOISE, 10 + 2 * A + NOISE),
    "claims": np.exp(6 + A / 3 + NOISE / 4 + 3 * (CHANCE < 0.06)),
    "orders": 100 + 15 * A + 5 * NOISE + 400 * (CHANCE < 0.1),
    "waits": -np.log(CHANCE) * np.exp(4 + A / 2),
}


@pytest.mark.parametrize("y", EVENTS.values(), ids=list(EVENTS))
def test_one_sided_events_count_in_the_mean_and_the_sd(y):
    mean, sd = fitted(y).predict(X[TRAIN], return_std=True)
    assert abs(mean.mean() - y[TRAIN].mean()) < 2 * y.std() / np.sqrt(400)
    assert 0.75 < rms(sd) / rms(mean - y[TRAIN]) < 1.7


@pytest.mark.parametrize(
    ("y", "noise", "said"),
    [
        (EVENTS["orders"], "robust", "training rows average"),
        (A + NOISE, 0.2, "sd on the"),
        (A, 9.0, "sd on the"),
    ],
    ids=["mean", "too narrow", "too wide"],
)
def test_a_fit_warns_if_its_mean_or_its_sd_does_not_suit_its_own_rows(y, noise, said):
    with pytest.warns(RuntimeWarning, match=said):
        BayesianRegressor(**SMALL, depth=0, noise=noise).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_a_varying_noise_stays_within_the_targets_range():
    y = EVENTS["claims"][:200]
    model = BayesianRegressor(**SMALL, noise="varying").fit(X[:200], y)
    assert model.predict(3 * X, return_std=True)[1].max() < np.ptp(y)


def test_a_component_that_is_not_needed_adds_nothing_to_the_sd_even_on_a_grid_of_targets():
    x, y = (
        np.column_stack([np.resize(np.arange(41) / 20, 800) + NOISE / 500, A]),
        np.resize(np.arange(41.0), 800),
    )
    found = fitted(y, x).predict_table(x[TEST])
    assert rms(found.sd) < 2 * rms(found["mean"] - y[TEST]) < 0.15  # rounding to the grid would give 0.29


def test_rows_that_follow_a_formula_exactly_do_not_stop_the_others_from_being_learned():
    x = np.random.default_rng(1).normal(size=(800, 5))
    exact = np.tanh(x[:, 0]) + x[:, 1] ** 2 / 8 + (x[:, 2] > 0.8) * (5 + 7 * (x[:, 3] > 0))
    model = BayesianRegressor(chains=2).fit(x, exact + (CHANCE < 0.1) * (6 + 2 * NOISE))
    assert rms(model.predict(x) - (exact + 0.6)) < 1.25  # 1.55 if the floor is never raised


def test_one_wild_target_is_left_out_and_named():
    with pytest.warns(UserWarning, match="left out.*99999"):
        model = fitted(np.where(np.arange(800) == 7, 99999, A + NOISE / 10), depth=0)
    assert rms(model.predict(X) - A) < 0.03 and rms(model.predict(X, return_std=True)[1]) < 0.15


BOUNDED = {
    "percent": ((70 + 30 * A + 8 * NOISE).clip(0, 100), (0, 100)),
    "fraction": (expit(1.5 + 1.5 * A + NOISE), (0, 1)),
    "stars": ((3.8 + A + NOISE).round().clip(1, 5), (1, 5)),
}


@pytest.mark.parametrize(("y", "bounds"), BOUNDED.values(), ids=list(BOUNDED))
def test_nothing_is_predicted_beyond_a_plain_bound(y, bounds, tmp_path):
    with pytest.warns(UserWarning, match=f"{bounds[0]} to {bounds[1]}.*bounds"):
        fitted(y, width=8).save(tmp_path / "m.npz")
    model = bnnexp.load_model(tmp_path / "m.npz")
    far = model.predict_table(4 * X[:100])[["mean", "low", "high"]].to_numpy()
    assert model.bounds_ == bounds == (far.min(), far.max())
    assert covered(model.predict_table(X[TEST]), y[TEST]) > 0.85


def test_bounds_can_be_set_and_lifted_and_the_command_says_what_it_assumed(command):
    y = BOUNDED["percent"][0]
    np.savetxt("t.csv", np.column_stack([X, y])[:100], delimiter=",")
    words = "fit", "data.path=t.csv", "depth=0", "chains=2", "gradients=1000", "workers=1", "--to", "m.npz"
    for key, bounds in ("auto", (0, 100)), ("null", (None, None)), ("[-5,null]", (-5, None)):
        assert ("0 to 100" in command(*words, f"bounds={key}")[1]) == (key == "auto")
        model = bnnexp.load_model("m.npz")
        assert model.bounds_ == bounds and (model.predict(X).max() > 100) == (key != "auto")
    for keys in {"bounds": (0, 50)}, {"bounds": (9, 1)}, {"bounds": 3}, {"bounds": (0, 100), "noise": None}:
        with pytest.raises(ValueError, match="bounds"):
            BayesianRegressor(**keys).fit(X, y)


@pytest.mark.parametrize("noise", ["mixture", "robust"])
def test_the_probability_of_zero_is_the_same_in_any_units(noise):
    y = np.where(CHANCE < 0.3, 0, np.exp(NOISE / 2))[:300]
    for unit in 1, 1e-3:
        model = fitted(unit * y, X[:300], depth=0, noise=noise)
        assert np.exp(model.log_density(X, np.zeros(800))).mean() == pytest.approx(0.3, abs=0.06)


def test_a_blank_in_training_is_information():
    blank = CHANCE < 0.3
    x, y = np.column_stack([np.where(blank, np.nan, A), X[:, 1]]), np.where(blank, 10, A) + NOISE / 2
    found = fitted(y, x, width=8).predict_table(x[TEST][blank[TEST]])
    assert found["mean"].mean() == pytest.approx(10, abs=0.2) and covered(found, y[TEST][blank[TEST]]) > 0.85
    assert found.sd.mean() < 0.7
    assert BayesianClassifier(**SMALL, depth=0).fit(x[TRAIN], blank[TRAIN]).score(x[TEST], blank[TEST]) > 0.95


@pytest.mark.parametrize("count", [2, 12])
def test_a_few_blanks_in_training_do_not_make_a_new_one_certain(count):
    x, y = X.copy(), 3 * A + NOISE / 3
    x[:count, 0] = x[TEST, 0] = np.nan
    assert 0.8 < covered(fitted(y, x, width=8).predict_table(x[TEST]), y[TEST]) < 0.99


def test_a_line_goes_on_far_beyond_the_training_range_and_is_ever_less_sure():
    x = np.column_stack([10 * CHANCE, A])[:400]
    model, far = fitted(50 + 10 * x[:, 0] + 3 * NOISE[:400], x), np.column_stack([np.arange(12, 41), A[:29]])
    with pytest.warns(UserWarning, match="29 of 29 rows.*range"):
        found = model.predict_table(far)
    assert covered(found, 50 + 10 * far[:, 0] + 3 * NOISE[-29:]) > 0.8
    assert found.epistemic_sd.iloc[-1] > 4 * found.epistemic_sd.iloc[0]


def test_steady_growth_stays_exponential_beyond_the_greatest_target():
    months = np.arange(120.0)[:, None]
    model = BayesianRegressor(**SMALL).fit(months, 100 * np.exp(months[:, 0] / 40 + NOISE[:120] / 30))
    assert model.predict([[150]]) == pytest.approx(100 * np.exp(150 / 40), rel=0.15)


@pytest.mark.filterwarnings("ignore:This model is not to be trusted")
def test_repeated_rows_make_the_model_sure_of_their_own_units_alone(tmp_path):
    plots, week = X[:150].round(2).repeat(10, axis=0), np.tile(np.arange(10), 150)
    y = 20 + plots[:, 0] + 2 * NOISE[:150].repeat(10) + week + np.resize(NOISE[::-1], 1500) / 3
    x = np.column_stack([plots, week])
    BayesianRegressor(**SMALL).fit(x[:200], y[:200]).save(tmp_path / "m.npz")
    model = bnnexp.load_model(tmp_path / "m.npz")
    known, new = model.predict_table(x[:200]), model.predict_table(x[200:])
    assert known.sd.median() < 1 and covered(new, y[200:]) > 0.8
    spread = model.sample_functions(x[200:300], 400, 0).std(axis=0)
    assert spread.mean() == pytest.approx(new.epistemic_sd[:100].mean(), rel=0.1)


def test_the_error_of_leaving_a_unit_out_is_that_of_its_own_effect():
    error, values = smoothed(X[:200], np.sin(X[:200, :1]) + NOISE[:200, None] / 2, np.array([[1.0, 0.0]]))
    assert (np.sqrt(error), values.item()) == pytest.approx((NOISE[:200].std() / 2, np.sin(1)), rel=0.15)


@pytest.mark.filterwarnings("ignore")
def test_a_saved_model_holds_no_training_value_and_too_few_numbers_to_solve_for_them(tmp_path):
    x, y = 50 + 10 * X[:25], np.exp(2 * NOISE[:25])
    BayesianRegressor(depth=0, chains=2, gradients=1000).fit(x, y).save(tmp_path / "m.npz")
    numbers = []
    with np.load(tmp_path / "m.npz") as saved:
        description = json.loads(str(saved["description"]))
        json.loads(str(saved["description"]), parse_float=lambda text: numbers.append(float(text)))
    encoding = description["schema"]["encoding"]
    values = np.concatenate([x.ravel(), y, y / encoding["target"]["scaling"]["scale"]])
    assert not np.isclose(values[:, None], numbers, rtol=1e-5, atol=0).any()
    assert all(len(set(feature["spread"])) == 5 for feature in encoding["features"])
