import numpy as np
import pytest

from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.processes import AbsoluteValues, Curves, GaussianProcess

X = np.linspace(2, 12, 9)


@pytest.mark.parametrize(
    "target",
    [
        GaussianProcess(CovarianceFunction("rbf", 1000.0), 5000.0),
        GaussianProcess(CovarianceFunction("linear")),
        AbsoluteValues(2, 12, 3.0, -7.0),
        Curves(np.array([2.0, 5.0, 12.0]), np.array([[0.0, 1, 4], [2, 2, 2], [5, 0, 1]])),
    ],
)
def test_samples_have_the_stated_moments(target):
    samples, moments = target.sampler(X)(100_000, np.random.default_rng(0)), target.moments(X)
    size = moments.sd.max()
    np.testing.assert_allclose(samples.mean(axis=0), moments.mean, atol=0.015 * size)
    np.testing.assert_allclose(np.cov(samples.T), moments.covariance, atol=0.02 * size**2)


def test_absolute_values_at_an_end_have_the_moments_of_a_product_of_uniforms():
    moments = AbsoluteValues(0, 10).moments(np.zeros(1))
    # E c = 3, E c² = 31/3, E a = 5, E a² = 100/3, Var b = 4/3.
    assert moments.mean[0] == pytest.approx(15)
    assert moments.covariance[0, 0] == pytest.approx(3100 / 9 - 225 + 4 / 3, rel=1e-6)


def test_as_many_draws_as_curves_give_each_curve_once():
    values = np.arange(10.0)[:, None] * X
    drawn = Curves(X, values).sampler(X)(10, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(drawn, axis=0), values)
