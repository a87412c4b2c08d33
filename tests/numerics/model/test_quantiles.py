import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnexp.numerics.model.quantiles import mixture_quantile


@given(
    st.integers(0, 999),
    st.sampled_from([1e-9, 0.05, 0.5, 0.7, 0.999]),
    st.integers(1, 30),
    st.integers(-4, 1),
)
def test_the_mixture_has_that_much_mass_below(seed, level, count, narrowness):
    rng = np.random.default_rng(seed)
    means, sds = rng.normal(size=(count, 9)), 10.0**narrowness * rng.lognormal(size=(count, 9))
    below = stats.norm.cdf(mixture_quantile(means, sds, level), means, sds).mean(axis=0)
    np.testing.assert_allclose(below, level, atol=1e-4 * min(level, 1 - level))


@pytest.mark.parametrize("level", [0.05, 0.4, 0.95])
def test_quantiles_agree_with_monte_carlo(level):
    means, sds = np.array([[-3.0], [0.0], [1.0]]), np.array([[0.2], [2.0], [0.5]])
    sampled = np.random.default_rng(0).normal(means, sds, (3, 300_000))
    assert mixture_quantile(means, sds, level)[0] == pytest.approx(np.quantile(sampled, level), abs=0.02)
