"""The rule for chains and the rule for VI, alone and in the methods that apply them."""

import math

import numpy as np
import pytest
from models import model_of, random_target
from scipy import stats

from bnnexp.inference import rounds, stages
from bnnexp.inference.convergence import Mixing, chain_reason, elbo_reason, mixing
from bnnexp.inference.methods import full, meanfield, nuts
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Statistics
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code
from bnnexp.report.reasons import in_words
from bnnexp.runner.unit import computed_here

LINE = model_of(Perceptron((2, 1)), FixedNoise(0.5), (1.0,))
X = np.random.default_rng(0).normal(size=(40, 2))
PROBLEM = Target(LINE, X, X @ [1.0, -1.0] + np.random.default_rng(1).normal(0, 0.5, 40))
HEALTHY = Statistics(1000, 0.8, 800, 0, 0, 0.1, 10_000)


def budget(steps=3000, watched=X[:4], draws=40, **sampling):
    return Budget(Sampling(2, 100, draws, watched, **sampling), Training(steps))


def before_pooling(unit):
    """The last review of the long chains."""
    return unit if unit.function is stages.review_stage else before_pooling(unit.needs[0])


def code_of(reason):
    return reason and reason.code


@pytest.mark.parametrize(
    ("found", "chain", "code"),
    [
        (Mixing(1.01, 900), HEALTHY, None),
        (Mixing(1.2, 900), HEALTHY, Code.UNMIXED),
        (Mixing(1.01, 40), HEALTHY, Code.UNMIXED),
        (Mixing(math.nan, 900), HEALTHY, Code.UNMIXED),
        (Mixing(1.01, 900), Statistics(1000, 0.0, 3, 0, 0, 0.1, 1), Code.STUCK),
        (Mixing(1.01, 900), Statistics(1000, 0.8, 800, 100, 0, 0.1, 1), Code.DIVERGED),
    ],
)
def test_each_fault_of_chains_has_its_code(found, chain, code):
    assert code_of(chain_reason(found, [HEALTHY, chain])) == code


@pytest.mark.parametrize(
    ("elbo", "change", "nested", "code"),
    [
        (-50, 0.3, -49.5, None),
        (-50, 4.0, -60, Code.STILL_MOVING),
        (-50, -4.0, -60, Code.STILL_MOVING),
        (-50, 0.3, -40, Code.BELOW_START),
        (math.nan, math.nan, -60, Code.NOT_FINITE),
    ],
)
def test_a_fit_converges_only_if_it_is_finite_still_and_no_worse_than_a_family_within_it(
    elbo, change, nested, code
):
    assert code_of(elbo_reason(random_target((1, 1))[0], elbo, change, nested)) == code


def test_ten_nats_below_mean_field_is_too_far_however_large_the_network():
    target = random_target((2, 30, 30, 1))[0]
    assert elbo_reason(target, -110, 0.1, -100).facts["nats"] == 10
    assert not elbo_reason(target, -101, 10, -100)


def test_a_large_networks_idle_weights_excuse_no_movement():
    target = random_target((784, 32, 1), rows=1000)[0]
    assert elbo_reason(target, -2700, 80).code == Code.STILL_MOVING and not elbo_reason(target, -2700, 8)


def test_a_longer_fit_that_ends_far_worse_has_not_converged(monkeypatch):
    monkeypatch.setattr(rounds, "RATE_DECAY", 1e4)
    [fit] = meanfield.MeanField(PROBLEM, Training(900)).fit([[0]], rounds.Start(None, 0.1))
    assert fit.diagnostics["elbo_change"] < -10 and "raise steps" in in_words(fit.reason)


@pytest.mark.parametrize("steps", [300, 5000, 7999])
def test_two_rounds_fit_any_budget(steps):
    fit = Method("meanfield").fit(PROBLEM, budget(steps), 0)
    assert math.isfinite(fit.diagnostics["elbo_change"]) and fit.diagnostics["steps"] <= steps
    assert "raise steps" in in_words(fit.reason) if steps == 300 else not fit.reason


@pytest.mark.parametrize(
    ("keys", "stopped", "advice"),
    [
        ({"ess": 10, "gradients": 10**6, "draws": 20}, "ess", "raise ess"),
        ({"ess": 1000, "gradients": 100, "draws": 20}, "budget", "raise gradients"),
        ({"draws": 20}, "draws", "raise draws"),
    ],
)
def test_advice_names_the_key_that_stopped_the_chains(keys, stopped, advice):
    unit = nuts.unit(PROBLEM, budget(**keys), 0)
    found = Posterior.load(LINE, computed_here()(before_pooling(unit)))
    assert found.diagnostics["stopped"] == stopped and advice in in_words(found.reason)


def test_chains_that_fall_short_together_go_on_and_every_gradient_counts(monkeypatch):
    spent, step = [], Chain.step

    def counted(self, move, count=1):
        path, records = step(self, move, count)
        spent.append(records.gradients.sum())
        return path, records

    monkeypatch.setattr(Chain, "step", counted)
    unit, result = nuts.unit(PROBLEM, budget(ess=10**4, gradients=12_000), 0), computed_here()
    last = before_pooling(unit)
    assert [need.function for need in last.needs[1:]] == [stages.next_stage] * 2
    assert Posterior.load(LINE, result(last)).diagnostics["gradients"] == sum(spent) + 2 >= 24_000
    assert Posterior.load(LINE, result(unit)).diagnostics["gradients"] >= sum(spent)


def test_a_constant_prediction_is_left_out_and_does_not_spend_the_budget():
    values = np.random.default_rng(0).normal(size=(2, 200, 3))
    assert mixing(np.dstack([values, np.ones((2, 200))])) == mixing(values)
    assert np.isnan(mixing(np.ones((2, 200, 3)))).all()
    # No bias, so the prediction at the origin is 0 in every draw.
    model = Model(LINE.network, FixedNoise(0.5), GaussianPrior.factored(np.zeros(3), np.eye(3, 2)))
    watched = np.array([[0.0, 0.0], [1.0, 0.5]])
    found = Method("nuts").fit(
        Target(model, X, PROBLEM.y), budget(watched=watched, draws=400, ess=200, gradients=10**6), 0
    )
    assert not found.reason and found.diagnostics["gradients"] < 50_000


def test_both_engines_agree_under_a_factored_prior_with_a_learned_noise():
    prior = GaussianPrior.factored(np.array([0.5, 0.0, 3.0]), np.array([[1.0, 0.0], [0.3, 1.0], [0.0, 0.0]]))
    target = Target(Model(LINE.network, LearnedNoise(), prior), X, PROBLEM.y + 3)
    sampled, fitted = (
        Method(name).fit(target, budget(draws=1000), 0).arrays["draws"].reshape(-1, 4)
        for name in ("nuts", "full")
    )
    np.testing.assert_allclose(fitted.mean(axis=0), sampled.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(fitted.std(axis=0), sampled.std(axis=0), rtol=0.12, atol=1e-4)
    assert np.exp(fitted[:, -1].mean()) == pytest.approx(0.5, rel=0.2)


@pytest.mark.slow
def test_a_full_covariance_converges_to_the_exact_posterior_at_500_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 499)) + rng.normal(size=(300, 1))
    y, design = x[:, 0] + rng.normal(0, 0.5, 300), np.column_stack([x, np.ones(300)])
    target = Target(model_of(Perceptron((499, 1)), FixedNoise(0.5), (0.1,)), x, y)
    [fit] = full.FullCovariance(target, Training(7000)).fit([[0]], rounds.Start(np.zeros(500), 1e-2))
    evidence = stats.multivariate_normal.logpdf(y, cov=0.01 * design @ design.T + 0.25 * np.eye(300))
    # The ELBO falls short of the evidence by the KL to the exact posterior.
    assert not fit.reason and fit.diagnostics["elbo"] == pytest.approx(evidence, abs=2)
