import numpy as np
import pytest
from scipy import stats

from bnnexp.experiments.warping.measures import FunctionDistances, WeightShapes, normal_distance, rescaled
from bnnexp.numerics.gaussian import Gaussian
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import gaussian_sampler

TARGET = Gaussian(np.full(6, 100.0), 4 * np.eye(6))


def distances(change):
    rng = np.random.default_rng(0)
    return FunctionDistances.of(
        change(gaussian_sampler(TARGET)(20_000, rng)), TARGET, gaussian_sampler(TARGET)(20_000, rng), seed=0
    )


def test_halved_functions_have_a_quarter_of_the_variance_and_the_same_shape():
    found = distances(lambda f: 50 + f / 2)
    measured = (
        found.error,
        found.shape_error,
        found.variance_ratio,
        found.sliced_wasserstein,
        found.mean_error,
    )
    assert measured == pytest.approx((0.75, 0, 0.25, 0.5, 0), abs=0.025)


def test_a_shift_escapes_the_covariance_but_not_the_other_measures():
    found = distances(lambda f: f + 4)
    assert (found.error, found.mean_error) == pytest.approx((0, 2), abs=0.025)
    assert found.sliced_wasserstein == pytest.approx(2, rel=0.2)


def test_the_normal_distance_is_kolmogorovs_and_passes_over_constants():
    values = np.random.default_rng(0).exponential(size=500)
    expected = stats.kstest(values, stats.norm(values.mean(), values.std()).cdf).statistic
    assert normal_distance(np.column_stack([values, np.ones(500)])) == pytest.approx(expected)


def test_each_test_flags_its_own_departure():
    rng = np.random.default_rng(0)
    normal, signs = rng.standard_normal(2000), rng.choice([-3, 3], 2000)
    columns = [normal, 0.6 * normal + 0.8 * rng.standard_normal(2000), rng.beta(1.5, 3, 2000)]
    columns += [stats.laplace.ppf(np.linspace(0, 1, 2002)[1:-1]), normal + signs]
    shapes = WeightShapes.of(np.column_stack([*columns, np.ones(2000)]))
    flagged = [
        np.flatnonzero(p < 0.01).tolist()
        for p in (shapes.skewed_p, shapes.heavy_tailed_p, shapes.multimodal_p)
    ]
    assert flagged == [[2], [3], [4]]
    np.testing.assert_allclose(shapes.normality[:5], stats.normaltest(columns, axis=1).statistic)
    np.testing.assert_allclose(shapes.excess_kurtosis[:5], stats.kurtosis(columns, axis=1))
    assert shapes.next_correlation[0] == pytest.approx(np.corrcoef(columns)[0, 1])
    assert shapes.summary()["non_normal"] == 3 / 5


def test_too_few_draws_are_not_tested():
    assert np.isnan(list(WeightShapes.of(np.arange(24.0).reshape(8, 3)).summary().values())).all()


def test_rescaling_undoes_a_factor():
    functions = np.random.default_rng(0).standard_normal((50, 5))
    target = Gaussian.fit(7 + 3 * (functions - functions.mean(axis=0)))
    primary = rescaled(Primary(Perceptron((1, 1))), functions, target)
    assert (primary.y_centre, primary.y_scale) == pytest.approx((7, 3))
