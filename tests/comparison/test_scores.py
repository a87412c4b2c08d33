import numpy as np
import pytest
from models import model_of
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score

from bnnexp.comparison import scores
from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.measures import Comparison, floors
from bnnexp.inference import predictive
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prediction import ClassPrediction, ValuePrediction
from bnnexp.numerics.scaling import Scaling


def classes(probabilities, spread):
    return ClassPrediction.stated(probabilities, spread, np.zeros(len(spread)))


def bootstrap(groups):
    return scores.Bootstrap.of(np.asarray(groups), np.random.default_rng(0))


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (0.1, 1), (0, 0.3), (2, 4)])
def test_total_variation_of_gaussians_is_half_the_area_between_them(mean, sd):
    y = np.linspace(-40, 40, 40_001)
    area = integrate.trapezoid(np.abs(stats.norm.pdf(y) - stats.norm.pdf(y, mean, sd)), y)
    a, b = (ValuePrediction.normal(*np.reshape([m, 0.0, s], (3, 1, 1))) for m, s in ((0, 1), (mean, sd)))
    assert a.total_variation(b) == pytest.approx(area / 2, abs=1e-3)


def test_errors_of_the_spread_do_not_cancel_over_rows():
    mean, true = np.full((2, 2), 0.5), np.full((2, 2), 0.1)
    fit = Assessment({"data": classes(mean + np.array([0.1, -0.1]), true * [[0.5], [1.5]])})
    parts = {"data": true, "data.first": true / 4, "data.second": true}
    reference = Assessment({part: classes(mean, own) for part, own in parts.items()}, {"reference": "mixed"})
    found = Comparison({"nuts": reference}, np.zeros(2), {"data": bootstrap([0, 1])}).row(fit, "data")
    expected = {"prediction_distance": 0.1, "spread_distance": 0.5, "spread_ratio": 1.0}
    expected |= {"prediction_floor": 0, "spread_floor": 0.75}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("shorter", "floor"), [(0.51, 0.02), (0.6, 0.1)])
def test_the_floor_includes_the_distance_from_shorter_chains(shorter, floor):
    parts = {"data": 0.5, "data.first": 0.49, "data.second": 0.51, "data.shorter": shorter}
    reference = Assessment(
        {part: classes(np.array([[p, 1 - p]]), np.ones((1, 2))) for part, p in parts.items()}
    )
    assert floors(reference, "data")["prediction_floor"] == pytest.approx(floor)


@pytest.mark.parametrize("copies", [1, 4])
def test_the_interval_is_the_standard_errors_and_copies_do_not_narrow_it(copies):
    values = np.random.default_rng(1).normal(size=400)
    found = scores.interval(bootstrap(np.tile(np.arange(400), copies)).means(np.tile(values, copies)))
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.15)


def test_calibration_error_weighs_each_bins_gap_by_its_rows():
    probabilities = np.array([[0.95, 0.05]] * 3 + [[0.35, 0.65]])
    fit = classes(probabilities, 0 * probabilities)
    found = scores.held_out_scores(fit, np.array([0, 0, 1, 1]), bootstrap(range(4)))
    assert found["accuracy"].value == 0.75
    assert found["calibration_error"].value == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.35)


def test_a_regression_is_scored_in_the_targets_units(monkeypatch):
    monkeypatch.setattr(predictive, "CHUNK_VALUES", 1)
    x, y = np.array([[0.0], [2.0]], np.float32), np.array([105.0, 110.0])
    slopes = stats.norm.ppf((np.arange(4000) + 0.5) / 4000, 1.0, 0.2)
    weights = np.column_stack([slopes, 0 * slopes, 0 * slopes + np.log(0.3)]).astype(np.float32)
    posterior = Posterior(model_of(Perceptron((1, 1)), LearnedNoise(), (1.0,)), {"draws": weights})
    found = predictive.predict(posterior, x, y, Scaling(100.0, 10.0))
    exact = stats.norm([100, 120], [3, 5])
    np.testing.assert_allclose(found.spread[:, 0], [0, 4], atol=0.01)
    np.testing.assert_allclose(found.sd[:, 0], exact.std(), rtol=0.01)
    np.testing.assert_allclose(found.nll, -exact.logpdf([105, 110]), rtol=0.01)
    np.testing.assert_allclose(found.cdf, exact.cdf([105, 110]), atol=0.001)
    # E[(y − f)²] = (y − mean)² + spread², over twice the noise's variance of 9.
    np.testing.assert_allclose(
        found.expected_nll, np.log(3 * np.sqrt(2 * np.pi)) + np.array([25, 116]) / 18, rtol=0.01
    )


def test_the_auroc_is_scikit_learns_under_every_weighting_of_tied_rows():
    rng = np.random.default_rng(0)
    sure = rng.integers(5, 10, 40) / 10, rng.integers(5, 8, 25) / 10
    near, away = (classes(np.column_stack([p, 1 - p]), np.zeros((len(p), 2))) for p in sure)
    rows = [scores.Bootstrap(bootstrap(np.arange(len(p))).weights[:2], len(p)) for p in sure]
    found = scores.separation(near, away, *rows)
    for value, weights in zip(
        (found.value, found.low), np.hstack([own.weights for own in rows]), strict=True
    ):
        assert value == pytest.approx(
            roc_auc_score(np.arange(65) >= 40, -np.hstack(sure), sample_weight=weights)
        )
