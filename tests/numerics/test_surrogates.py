import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnexp.numerics.surrogates import matched_gaussian, shifted_apart

chains = st.builds(
    lambda seed, draws, dims: np.random.default_rng(seed).exponential(size=(draws, dims)).cumsum(axis=0),
    st.integers(0, 999),
    st.integers(4, 41),
    st.integers(2, 50),
)


def circular_lag_products(draws):
    return (draws * np.roll(draws, 1, axis=0)).mean(axis=0)


@given(chains)
def test_shifting_keeps_marginals_and_autocorrelation(draws):
    shifted = shifted_apart(draws, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(shifted, axis=0), np.sort(draws, axis=0))
    np.testing.assert_allclose(circular_lag_products(shifted), circular_lag_products(draws))


def test_shifting_unlinks_copies_of_one_trace():
    rng = np.random.default_rng(0)
    copies = np.tile(rng.normal(size=(500, 1)), 100)
    assert np.abs(np.corrcoef(shifted_apart(copies, rng).T) - np.eye(100)).max() < 0.2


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
