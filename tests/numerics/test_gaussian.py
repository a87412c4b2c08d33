import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from bnnexp.numerics.gaussian import Gaussian, meanfield_kl, meanfield_variances, principal_axes, square_root
from bnnexp.warping.processes import gaussian_sampler

seeds = st.integers(0, 2**32 - 1)


def random_covariance(rng, dims, rank=None):
    factor = rng.standard_normal((dims, rank or dims + 2))
    return factor @ factor.T


def textbook_kl(variances, covariance):
    """KL(N(0, diag variances) ‖ N(0, covariance))."""
    ratio = np.linalg.solve(covariance, np.diag(variances))
    return (np.trace(ratio) - len(variances) - np.linalg.slogdet(ratio)[1]) / 2


def test_kl_of_equal_correlations_is_its_closed_form():
    dims, rho = 12, 0.8
    top = 1 + (dims - 1) * rho
    precision = (1 - rho / top) / (1 - rho)
    expected = (dims * np.log(precision) + (dims - 1) * np.log(1 - rho) + np.log(top)) / 2
    assert meanfield_kl(rho + (1 - rho) * np.eye(dims)) == pytest.approx(expected)


@given(seeds, st.integers(1, 8))
def test_no_diagonal_gaussian_is_closer_than_the_meanfield_one(seed, dims):
    rng = np.random.default_rng(seed)
    covariance = random_covariance(rng, dims)
    best = meanfield_variances(covariance)
    assert meanfield_kl(covariance) == pytest.approx(textbook_kl(best, covariance), abs=1e-9)
    assert meanfield_kl(covariance) < textbook_kl(best * np.exp(rng.normal(0, 0.1, dims)), covariance)


@given(seeds)
def test_kl_ignores_the_units_and_order_of_coordinates(seed):
    rng = np.random.default_rng(seed)
    covariance, scale, order = (
        random_covariance(rng, 6),
        10.0 ** rng.uniform(-100, 100, 6),
        rng.permutation(6),
    )
    changed = (covariance * scale * scale[:, None])[np.ix_(order, order)]
    assert meanfield_kl(changed) == pytest.approx(meanfield_kl(covariance))


def test_kl_of_a_diagonal_is_zero_and_takes_lists_of_integers():
    assert meanfield_kl([[3, 0], [0, 7]]) == 0.0


@pytest.mark.parametrize("order", "CF")
def test_kl_leaves_its_argument_alone(order):
    covariance = np.array([[2.0, 1.0], [1.0, 2.0]], order=order)
    meanfield_kl(covariance)
    assert covariance.tolist() == [[2, 1], [1, 2]]


@pytest.mark.parametrize(
    ("covariance", "cause"),
    [
        ([1.0, 2.0], "square"),
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "square"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        ([[1, 0], [0.5, 1]], "symmetric"),
        ([[1, 0], [0, -1]], "variance 1"),
        ([[1, 2], [2, 1]], "positive definite"),
        (np.ones((3, 3)), "positive definite"),
    ],
)
def test_kl_names_what_is_wrong_with_its_argument(covariance, cause):
    with pytest.raises(ValueError, match=cause):
        meanfield_kl(covariance)


@pytest.mark.parametrize("covariance", [[["1"]], [[1j]], None])
def test_kl_refuses_what_is_not_real(covariance):
    with pytest.raises(TypeError, match="real numbers"):
        meanfield_kl(covariance)


@pytest.mark.parametrize("dims", [2, 3, 10, 60])
def test_kl_refuses_a_covariance_that_only_rounding_keeps_from_being_singular(dims):
    for seed in range(200):
        draws = np.random.default_rng(seed).standard_normal((dims, dims))
        with pytest.raises(ValueError, match="positive definite"):
            meanfield_kl(np.cov(draws.T))


@given(seeds, st.integers(1, 6))
def test_a_singular_covariance_has_a_square_root(seed, rank):
    covariance = random_covariance(np.random.default_rng(seed), 7, rank)
    root = square_root(covariance)
    np.testing.assert_allclose(root @ root.T, covariance, atol=1e-10)


def test_the_floor_raises_only_the_variances_below_it():
    variances, directions = principal_axes(np.ones((3, 3)), floor=0.1)
    np.testing.assert_allclose(variances, [3, 0.1, 0.1])
    np.testing.assert_allclose(np.abs(directions[:, 0]), 3**-0.5)


def test_a_fit_to_samples_recovers_the_gaussian():
    gaussian = Gaussian(np.array([1.0, -2.0]), np.array([[1.0, 0.6], [0.6, 0.5]]))
    fit = Gaussian.fit(gaussian_sampler(gaussian)(100_000, np.random.default_rng(0)), ridge=1.0)
    np.testing.assert_allclose(fit.mean, gaussian.mean, atol=0.015)
    np.testing.assert_allclose(fit.covariance, gaussian.covariance + np.eye(2), atol=0.02)


def test_conditioning_is_gaussian_process_regression():
    x, observed, y = np.linspace(-3, 3, 15)[:, None], [2, 9, 5], np.array([0.3, -1.0, 2.0])
    posterior = Gaussian(np.full(15, 4.0), RBF()(x)).condition(observed, y + 4, noise=0.1)
    reference = GaussianProcessRegressor(RBF(), alpha=0.01, optimizer=None).fit(x[observed], y)
    mean, covariance = reference.predict(x, return_cov=True)
    np.testing.assert_allclose(posterior.mean, mean + 4)
    np.testing.assert_allclose(posterior.covariance, covariance, atol=1e-10)
    np.testing.assert_allclose(posterior.sd**2, np.diag(covariance))
