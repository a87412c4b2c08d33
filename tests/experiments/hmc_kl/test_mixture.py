import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.mixture import GaussianMixture

from bnnexp.experiments.hmc_kl import mixture
from bnnexp.experiments.hmc_kl.mixture import best_mixture, fit_mixtures
from bnnexp.numerics.gaussian import meanfield_kl


def chain(seed, draws, dims, autocorrelation=0.0, acceptance=1.0):
    """An autoregressive chain away from the origin, which repeats a draw when it rejects."""
    rng = np.random.default_rng(seed)
    moves = lfilter(
        [(1 - autocorrelation**2) ** 0.5], [1, -autocorrelation], rng.normal(size=(draws, dims)), 0
    )
    return 3 + moves[np.cumsum(rng.random(draws) < acceptance) % draws]


def assert_is_scikit_learn(draws, seed):
    mixtures = fit_mixtures(draws, seed)
    assert len(mixtures) == 4
    for components, ours in enumerate(mixtures, 1):
        theirs = GaussianMixture(components, reg_covar=1e-6, random_state=seed).fit(draws)
        assert ours.bic == pytest.approx(theirs.bic(draws), abs=1e-2)
        np.testing.assert_allclose(ours.weights, theirs.weights_, rtol=1e-9)
        heaviest = theirs.weights_.argmax()
        np.testing.assert_allclose(ours.dominant().mean, theirs.means_[heaviest], atol=1e-9)
        expected = meanfield_kl(theirs.covariances_[heaviest])
        assert meanfield_kl(ours.dominant().covariance) == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "draws",
    [chain(0, 100, 120), chain(1, 100, 100, 0.99, 0.8), chain(2, 90, 70, 0.5, 0.6)],
    ids=["independent", "slow with rejections", "more draws than dimensions"],
)
def test_in_many_dimensions_the_answer_is_scikit_learns_without_running_it(draws, monkeypatch):
    monkeypatch.setattr(mixture, "GaussianMixture", None)
    assert_is_scikit_learn(draws, seed=5)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(20, 80), st.integers(1, 90), st.sampled_from([1e-4, 3e-3, 1.0, 20.0]))
def test_the_answer_is_scikit_learns_at_any_size_and_scale(seed, draws, dims, scale):
    assert_is_scikit_learn(scale * chain(seed, draws, dims, 0.9, 0.8), seed)


def test_overlapping_modes_are_found_with_their_weights():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(1000, 2)) + np.outer(np.arange(1000) < 300, [4, 0])
    best = best_mixture(draws, 0)
    np.testing.assert_allclose(sorted(best.weights), [0.3, 0.7], atol=0.03)
    np.testing.assert_allclose(best.dominant().mean, 0, atol=0.15)


def test_a_stuck_chain_has_one_component():
    assert [len(fit.weights) for fit in fit_mixtures(np.ones((30, 40)), 0)] == [1]
