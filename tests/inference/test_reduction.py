"""A large network's draws are reduced as they come. Here every network counts as large."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import random_target

from bnnexp.comparison.assessment import Assessment, AssessmentJob
from bnnexp.comparison.measures import floors
from bnnexp.inference import reduction
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.regions import Regions
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.model import network
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise, LearnedNoise
from bnnexp.runner.unit import computed_here

LINE = random_target((4, 1), likelihood=FixedNoise, rows=30)[0]
REGIONS = Regions(LINE.x[:12], LINE.y[:12], 5 * LINE.x[12:], LINE.x[:0])
BUDGET = Budget(
    Sampling(4, 100, 1000, REGIONS.test_x, 1000, 200_000, regions=REGIONS), Training(900, regions=REGIONS)
)


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(network, "LARGE_ABOVE", 0)
    monkeypatch.setattr(reduction, "KEPT_VALUES", 0)
    monkeypatch.setattr(reduction, "BLOCK_VALUES", 1500)


def assert_same(found, expected, rtol=1e-6):
    for name, array in expected.arrays().items():
        np.testing.assert_allclose(found.arrays()[name], array, rtol=rtol, err_msg=name)


@given(st.sampled_from([Bernoulli, Categorical, LearnedNoise, MixtureNoise]), st.integers(1, 29))
def test_the_mixture_of_two_sets_predictions_is_that_of_all_their_draws(likelihood, first):
    target, position = random_target((2, 3, 3), likelihood=likelihood, rows=6)
    draws = np.random.default_rng(first).normal(position, 0.3, (30, target.size))
    whole, *parts = (
        predict(Posterior(target.model, {"draws": own}), target.x, target.y.astype(float))
        for own in (draws, draws[:first], draws[first:])
    )
    assert_same(whole.mixture(parts, [first, 30 - first]), whole)


def test_a_gaussian_predicts_from_all_its_draws_and_keeps_the_first(request):
    whole = Method("meanfield").fit(LINE, BUDGET, 0)
    request.getfixturevalue("large")
    reduced = Method("meanfield").fit(LINE, BUDGET, 0)
    assert np.array_equal(reduced.arrays["draws"], whole.arrays["draws"][: reduction.LEAST_KEPT])
    for region, expected in REGIONS.predictions(whole).items():
        assert_same(reduction.predictions_of(reduced, REGIONS)[region], expected)
    assert reduction.without_reductions(reduced).arrays.keys() == whole.arrays.keys()


@pytest.mark.parametrize("name", ["nuts", "langevin"])
def test_reduced_chains_give_the_closed_form_from_more_draws_than_they_keep(large, name):
    design, away = (np.column_stack([x, np.ones(len(x))]) for x in (LINE.x, REGIONS.away_x))
    covariance = np.linalg.inv(design.T @ design / 0.3**2 + np.diag(LINE.model.prior.sd**-2))
    mean = away @ covariance @ design.T @ LINE.y / 0.3**2
    sd = np.sqrt(np.einsum("ri,ij,rj->r", away, covariance, away))
    posterior = Method(name).fit(LINE, BUDGET, 0)
    found = reduction.predictions_of(posterior, REGIONS)["away"]
    assert np.abs((found.mean[:, 0] - mean) / sd).max() < 0.12
    assert found.epistemic_sd == pytest.approx(sd, rel=0.1)
    kept = posterior.arrays["log_density"].size
    assert kept <= reduction.LEAST_KEPT and posterior.diagnostics["ess"] > 2 * kept


def test_a_reduced_reference_has_halves_and_is_judged_away_from_the_data(large):
    unit = AssessmentJob(method := Method("nuts"), LINE.model, REGIONS).unit(
        method.unit(LINE, BUDGET, 0), True
    )
    found = Assessment.load(LINE.model, computed_here()(unit))
    halves = [found.predictions[f"away.{half}"] for half in ("first", "second")]
    assert_same(halves[0].mixture(halves), found.predictions["away"])
    assert 0 < floors(found, "away")["spread_floor"] < 0.1
    assert found.away_diagnostics["ess"] > 500 and not found.reason_in("away")


def test_a_resumed_reduction_is_that_of_the_whole_chain(large):
    positions = np.random.default_rng(0).normal(size=(50, LINE.size))
    whole, first, second = (reduction.ChainReduction(LINE.model, LINE.x, REGIONS, 2) for _ in range(3))
    for number, position in enumerate(positions, 1):
        if number == 18:
            second.resume(first.checkpoint())
        for own in whole, first if number < 18 else second:
            own.add(number, position, float(number))
    assert whole.checkpoint()["monitored.away"][:, -1].tolist() == list(range(2, 51, 2))
    for name, array in whole.checkpoint().items():
        np.testing.assert_allclose(second.checkpoint()[name], array, rtol=1e-6)


def test_memory_does_not_grow_with_the_draws(monkeypatch):
    target = random_target((600, 10, 1), rows=20)[0]
    budget = Budget(training=Training(0, regions=Regions(target.x, 1.0 * target.y, target.x, target.x[:0])))
    monkeypatch.setattr(reduction, "KEPT_VALUES", 0)
    monkeypatch.setattr(reduction, "BLOCK_VALUES", 2**18)
    peaks = []
    for draws in (160, 160, 1600):
        monkeypatch.setattr(reduction, "DRAWS", draws)
        tracemalloc.start()
        Method("prior").fit(target, budget, 0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1] < 4 * target.size * 1600
