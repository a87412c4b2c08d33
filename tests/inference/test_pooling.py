"""The pooled reference, on posteriors whose right answer is known."""

import re

import numpy as np
import pytest
from models import model_of
from scipy.special import softmax

from bnnexp.comparison.assessment import AssessmentJob
from bnnexp.inference import pooling, stages
from bnnexp.inference.distances import distances
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.regions import Regions
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code, Reason
from bnnexp.report.reasons import in_words
from bnnexp.runner.cache import Cache
from bnnexp.runner.unit import computed_here, with_needs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
EASY = Target(model_of(Perceptron((2, 4, 1), "tanh"), Bernoulli(), (1.0, 1.0)), X, X[:, 0] * X[:, 1] > 0)


def budget(watched, gradients):
    return Budget(Sampling(4, 100, 400, watched, ess=400, gradients=gradients), Training(300))


def halves(posterior, x):
    parts = np.array_split(posterior.arrays["draws"], 2)
    return distances(*(predict(Posterior(posterior.model, {"draws": part}), x) for part in parts))


@pytest.mark.slow
def test_where_chains_mix_a_pooled_reference_agrees_with_them_within_its_floor(monkeypatch):
    # Long enough that its own error is small beside that floor.
    mixed = Method("nuts").fit(EASY, Budget(Sampling(8, 200, 4000, X), Training(300)), 0)
    monkeypatch.setattr(stages, "_needs_pooling", lambda long: True)
    pooled = Method("nuts").fit(EASY, budget(X, 40_000), 1)
    assert (mixed.diagnostics["reference"], pooled.diagnostics["reference"]) == ("mixed", "pooled")
    assert not pooled.reason and pooled.diagnostics["chains"] == 48
    found, floor = distances(predict(pooled, X), predict(mixed, X)), halves(pooled, X)
    # Both are noisy, so this takes the benchmark's rule for two references that agree.
    assert all(found[aspect] < 1.5 * floor[aspect] for aspect in ("prediction_distance", "spread_distance"))


@pytest.mark.slow
def test_basins_whose_masses_differ_from_their_shares_of_starts_are_never_called_mixed():
    # f(x) = cos(w x + 0.01), with w and an idle coordinate inferred. The data fit w = 0.5 a little better
    # than w = −0.5, across a barrier that no chain passes. Starts fall on both sides.
    factor = np.array([[1.0, 0], [0, 0], [0, 0], [0, 0]])
    prior = GaussianPrior.factored(np.array([0, np.pi / 2 + 0.01, 1, 0]), factor)
    x = np.linspace(-3, 3, 40)[:, None]
    y = np.cos(0.5 * x[:, 0] + 0.01)
    w = np.linspace(-1, 1, 4001)
    mass = softmax(-(w**2) / 2 - np.square((np.cos(x * w + 0.01) - y[:, None]) / 0.02).sum(axis=0) / 2)
    model = Model(Perceptron((1, 1, 1), "sin"), FixedNoise(0.02), prior)
    found = Method("nuts").fit(Target(model, x, y), budget(x, 24_000), 0)
    assert mass[w < 0].sum() < 0.001 and (found.arrays["draws"][..., 0] < 0).mean() > 0.2
    assert found.diagnostics["reference"] != "mixed"


@pytest.mark.parametrize("pooled", [True, False])
def test_only_short_chains_are_checked_against_half_as_many_of_half_the_length(monkeypatch, pooled):
    lengths, run = [], pooling.run_short_chains

    def counted(target, sampler, gradients, seeds):
        lengths.extend([gradients] * len(seeds))
        return run(target, sampler, gradients, seeds)

    monkeypatch.setattr(pooling, "run_short_chains", counted)
    monkeypatch.setattr(stages, "_needs_pooling", lambda long: pooled)
    method, regions = Method("nuts"), Regions(X[:4], EASY.y[:4], X[:4], X[:0], Scaling())
    reference = method.unit(EASY, Budget(Sampling(2, 20, 40, X[:4], ess=400, gradients=3200)), 0)
    found = computed_here()(AssessmentJob(method, EASY.model, regions).unit(reference, is_reference=True))
    assert ("away.shorter" in found["regions"]) == bool(lengths) == pooled
    assert lengths.count(100) == 2 * lengths.count(50) == 2 * len(lengths) / 3


def made_up(drift=0.0, spread_of_chains=0.0, late_shift=0.0):
    """Chains of a line's slope and bias, with a noise of 1."""
    rng, chains = np.random.default_rng(0), 48
    draws = rng.normal(0, 0.1, (chains, 64, 2)) + rng.normal(0, spread_of_chains, (chains, 1, 2))
    draws[:, 32:] += late_shift
    counts = {"transitions": 64, "acceptance": 0.8, "moves": 60, "divergences": 0, "depth_limit_hits": 0}
    arrays = {
        name: np.full(chains, value) for name, value in (counts | {"step_size": 1, "gradients": 1}).items()
    }
    arrays |= {"draws": draws, "log_density": rng.normal(size=(chains, 64)) + np.linspace(0, drift, 64)}
    return pooling.pooled(model_of(Perceptron((1, 1)), FixedNoise(1.0), (1.0,)), arrays, X[:, :1])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, None),
        ({"spread_of_chains": 0.1}, None),
        ({"drift": 2.0}, Code.DENSITY_DRIFTS),
        ({"spread_of_chains": 3.0}, Code.CHAINS_DIFFER),
        ({"late_shift": 0.2}, Code.DRAWS_DIFFER),
    ],
)
def test_chains_that_drift_or_disagree_are_no_reference(change, said):
    found, _ = made_up(**change)
    assert found.diagnostics["reference"] == ("none" if said else "pooled")
    assert (found.reason and found.reason.code) == said and bool(in_words(found.reason)) == bool(said)


@pytest.mark.parametrize(
    ("stopped", "unmixed", "pooled"), [("budget", True, True), ("ess", True, False), ("budget", False, False)]
)
def test_pooling_follows_only_unmixed_chains_that_did_not_reach_their_ess(stopped, unmixed, pooled):
    reason = Reason(Code.UNMIXED) if unmixed else None
    assert stages._needs_pooling(Posterior(EASY.model, {}, {"stopped": stopped}, reason)) == pooled


@pytest.mark.parametrize(("requests", "chains"), [((False,), 24), ((True, False), 32), ((True,) * 3, 48)])
def test_chains_that_nearly_agree_are_joined_by_more_and_all_are_counted(monkeypatch, requests, chains):
    pooled, asked = pooling.pooled, iter(requests)
    monkeypatch.setattr(pooling, "pooled", lambda *arguments: (pooled(*arguments)[0], next(asked)))
    found = Method("nuts").fit(
        EASY, Budget(Sampling(2, 20, 40, X[:4], ess=400, gradients=1000), Training(300)), 0
    )
    assert len(np.unique(found.arrays["draws"][:, -1], axis=0)) == found.diagnostics["chains"] == chains
    assert found.diagnostics["transitions"] - found.arrays["transitions"].sum() == 2 * stages.LEAST_DRAWS


@pytest.mark.parametrize(("spread", "near"), [(0.1, False), (0.6, True), (30, False)])
def test_more_chains_are_asked_for_only_where_twice_as_many_would_do(spread, near):
    # Halves of 24 chains differ by 0.29 of their spread, so the distance rises towards about 0.1.
    assert made_up(spread_of_chains=spread)[1] == near


def test_the_advice_asks_for_as_many_chains_as_would_bring_the_halves_within_the_tolerance():
    reason = made_up(spread_of_chains=30)[0].reason
    distance, fold = reason.facts["distance"], reason.facts["factor"]
    assert fold > 2 and distance / fold**0.5 == pytest.approx(0.05, rel=0.15)
    assert re.search(rf"raise chains\D*{fold:.0f}\b", in_words(reason))


@pytest.mark.slow
def test_langevin_as_a_method_is_near_the_reference_and_says_when_it_has_not_settled():
    found, reference = (
        Method("langevin").fit(EASY, budget(X, 240_000), 0),
        Method("nuts").fit(EASY, budget(X, 240_000), 0),
    )
    assert not found.reason and found.diagnostics["chains"] == 8
    assert distances(predict(found, X), predict(reference, X))["prediction_distance"] < 0.05
    sharp = Target(model_of(Perceptron((2, 8, 1)), FixedNoise(1e-3), (1.0, 1.0)), X, X[:, 0] ** 2)
    assert "has not settled" in in_words(Method("langevin").fit(sharp, budget(X, 1000), 0).reason)


def test_more_chains_repeat_no_gradient_of_those_in_the_cache_and_give_what_an_empty_cache_does(
    tmp_path, monkeypatch
):
    ran, step = [], Chain.step

    def counted(chain, move, count=1):
        ran.append(count)
        return step(chain, move, count)

    def reference(chains, folder):
        method, regions = Method("nuts"), Regions(X[:4], EASY.y[:4], X[:4], X[:0], Scaling())
        unit = method.unit(EASY, Budget(Sampling(chains, 20, 40, X[:4], ess=10**6, gradients=6400)), 0)
        cache, units = Cache(tmp_path / folder), with_needs(stages.length_check(unit))
        ran.clear()
        for own in with_needs(
            [AssessmentJob(method, EASY.model, regions).unit(unit, is_reference=True)]
        ).values():
            cache.compute(own)
        later = [own for own in units.values() if own.function is stages.next_stage and cache.load(own)]
        return cache.load(unit), sum(ran), len(later)

    monkeypatch.setattr(Chain, "step", counted)
    monkeypatch.setattr(
        stages, "_stopped", lambda _, chains, found: "budget" * int(chains.arrays["gradients"].min() >= 6400)
    )
    monkeypatch.setattr(stages, "_needs_pooling", lambda long: True)
    monkeypatch.setattr(pooling, "WAVES", (2,))
    (_, two, later), (grown, added, _) = reference(2, "kept"), reference(4, "kept")
    fresh, four, _ = reference(4, "empty")
    assert later > 2 and two + added == four
    np.testing.assert_array_equal(grown["draws"], fresh["draws"])
