import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnexp.experiments.hmc_kl.surrogates import distinct_states, matched_gaussian, unlinked

chains = st.builds(
    lambda seed, draws, dims: np.random.default_rng(seed).exponential(size=(draws, dims)).cumsum(axis=0),
    st.integers(0, 999),
    st.integers(4, 41),
    st.integers(2, 50),
)


def circular_lag_products(draws):
    return (draws * np.roll(draws, 1, axis=0)).mean(axis=0)


@given(chains)
def test_unlinking_keeps_each_mean_variance_and_stride(draws):
    apart = unlinked(draws, np.random.default_rng(0))
    np.testing.assert_allclose(apart.mean(axis=0), draws.mean(axis=0))
    np.testing.assert_allclose(apart.var(axis=0), draws.var(axis=0))
    np.testing.assert_allclose(*(np.square(np.diff(chain, axis=0)).sum(axis=0) for chain in (apart, draws)))


@given(chains)
def test_unlinking_keeps_the_rejections(states):
    rng = np.random.default_rng(0)
    stays = rng.geometric(0.3, len(states))
    np.testing.assert_array_equal(distinct_states(unlinked(states.repeat(stays, axis=0), rng))[1], stays)


def test_unlinking_parts_copies_of_one_trace():
    rng = np.random.default_rng(0)
    copies = np.tile(rng.normal(size=(2000, 1)), 100)
    assert np.abs(np.corrcoef(unlinked(copies, rng).T) - np.eye(100)).max() < 0.2


@given(chains)
def test_the_matched_chain_keeps_mean_covariance_and_autocorrelation(draws):
    matched = matched_gaussian(draws, np.random.default_rng(0))
    np.testing.assert_allclose(matched.mean(axis=0), draws.mean(axis=0))
    np.testing.assert_allclose(np.cov(matched.T), np.cov(draws.T))
    np.testing.assert_allclose(circular_lag_products(matched), circular_lag_products(draws))


def test_the_matched_chain_of_two_modes_is_gaussian():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(2000, 1)) + rng.choice([-5, 5], size=(2000, 1))
    assert stats.normaltest(draws).pvalue < 1e-10
    assert stats.normaltest(matched_gaussian(draws, rng)).pvalue > 0.01
