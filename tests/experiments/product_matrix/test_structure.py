import numpy as np
import pytest

from bnnexp.experiments.product_matrix.structure import block_share, measures, sampled_covariance
from bnnexp.experiments.product_matrix.untrained import ProductDraws, prior_product, random_product
from bnnexp.numerics.product import off_diagonal_share


def test_the_noise_floor_is_the_whole_share_of_uncorrelated_heavy_tailed_entries():
    rng = np.random.default_rng(0)
    # A shared scale doubles the noise that a Gaussian formula would give.
    entries = rng.normal(size=(5000, 64)) * np.sqrt(rng.exponential(size=(5000, 1)))
    covariance, floor = sampled_covariance(entries)
    np.testing.assert_allclose(covariance, np.cov(entries.T), atol=1e-12)
    assert floor == pytest.approx(off_diagonal_share(covariance), rel=0.1)


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e20])
def test_single_precision_entries_of_any_size_give_the_answer_of_double_precision(scale):
    rng = np.random.default_rng(0)
    entries = (scale * (3 + rng.standard_t(5, (5000, 64)) + rng.normal(size=(5000, 1)))).astype(np.float32)
    covariance, floor = sampled_covariance(entries)
    np.testing.assert_allclose(covariance, np.cov(entries.T), rtol=1e-5)
    assert floor == pytest.approx(sampled_covariance(entries.astype(np.float64))[1], rel=1e-4)


def test_the_noise_floor_leaves_real_covariance_standing():
    rng = np.random.default_rng(0)
    covariance, floor = sampled_covariance(rng.normal(size=(5000, 64)) + rng.normal(size=(5000, 1)))
    assert floor < 0.01 * off_diagonal_share(covariance)


def test_rows_and_columns_are_told_apart():
    within_rows = measures(np.kron(np.eye(4), 0.3 + 0.7 * np.eye(4)))
    assert within_rows["correlation_same_row"] == pytest.approx(0.3)
    assert within_rows["correlation_same_column"] == within_rows["correlation_unrelated"] == 0
    assert within_rows["correlation"] == pytest.approx(0.3 * 3 / 15)


def test_shuffling_the_entries_destroys_the_blocks():
    covariance = np.kron(np.eye(16), 0.3 + 0.7 * np.eye(16))
    order = np.random.default_rng(0).permutation(256)
    assert block_share(covariance) == pytest.approx(1)
    assert block_share(covariance[order][:, order]) < 0.02


def test_the_random_product_has_the_closed_form_and_its_samples_are_mostly_noise():
    arrays = random_product(ProductDraws(width=16, samples=2000, seed=0))
    # With J the matrix of ones, E[W ⊗ W] acts on two directions only: E[W J Wᵀ] and E[W Wᵀ].
    mean, variance, width = 0.01, 0.09, 16
    of_ones, of_identity = mean**2, variance
    for _ in range(4):
        total, trace = width**2 * of_ones + width * of_identity, width * (of_ones + of_identity)
        of_ones, of_identity = mean**2 * total, variance * trace
    squared_mean = (mean**5 * width**4) ** 2
    assert arrays["exact"][0, 0] == pytest.approx(of_ones + of_identity - squared_mean)
    assert arrays["exact"][0, width] == pytest.approx(of_ones - squared_mean)
    assert arrays["noise_floor"] == pytest.approx(off_diagonal_share(arrays["sampled"]), rel=0.05)


def test_the_priors_sampled_product_has_its_exact_moments():
    arrays = prior_product(ProductDraws(width=16, samples=4000, seed=0))
    np.testing.assert_allclose(arrays["sampled_sd"], arrays["exact_sd"], rtol=0.03)
    assert arrays["exact_sd"][-1] == pytest.approx(0.23 * (16 * 0.23**2) ** 3)
    step = np.diff(arrays["value"][0]).mean()
    np.testing.assert_allclose(arrays["density"].sum(axis=1) * step, 1, atol=0.002)
