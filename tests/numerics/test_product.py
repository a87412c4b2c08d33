from functools import reduce
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnexp.numerics.product import (
    centred_entry_moments,
    linearized_products,
    off_diagonal_share,
    product_covariance,
)


def random_layers(rng, sizes):
    shapes = [(rows, columns) for columns, rows in pairwise(sizes)]
    return [rng.normal(size=shape) for shape in shapes], [rng.uniform(0.1, 1, shape) for shape in shapes]


def multiply(matrices):
    return reduce(lambda so_far, matrix: matrix @ so_far, matrices)


def test_covariance_agrees_with_monte_carlo():
    rng = np.random.default_rng(0)
    means, variances = random_layers(rng, (5, 3, 6, 2, 4))
    draws = 50_000
    layers = [rng.normal(m, np.sqrt(v), (draws, *m.shape)) for m, v in zip(means, variances, strict=True)]
    centred = (multiply(layers) - multiply(means)).reshape(draws, -1)
    sampled = centred.T @ centred / draws
    error = np.sqrt(((centred**2).T @ centred**2 / draws - sampled**2) / draws)
    z = (sampled - product_covariance(means, variances)) / error
    assert np.sqrt(np.mean(z**2)) == pytest.approx(1, abs=0.25)


@given(st.lists(st.integers(1, 2), min_size=2, max_size=4), st.integers(0, 100))
def test_covariance_is_that_of_all_two_point_weights_enumerated(sizes, seed):
    means, variances = random_layers(np.random.default_rng(seed), sizes)
    counts = [mean.size for mean in means]
    signs = np.split(np.array(list(product((-1, 1), repeat=sum(counts)))), np.cumsum(counts)[:-1], axis=1)
    layers = [
        m + np.sqrt(v) * s.reshape(-1, *m.shape) for m, v, s in zip(means, variances, signs, strict=True)
    ]
    entries = multiply(layers).reshape(len(signs[0]), -1)
    expected = np.atleast_2d(np.cov(entries.T, bias=True))
    np.testing.assert_allclose(product_covariance(means, variances), expected, atol=1e-10)


@pytest.mark.parametrize(("depth", "fraction"), [(1, 1 / 256), (2, 31 / 256), (3, 1)])
def test_three_matrices_fill_the_covariance(depth, fraction):
    covariance = product_covariance(*random_layers(np.random.default_rng(0), [16] * (depth + 1)))
    assert np.mean(covariance != 0) == fraction


@pytest.mark.parametrize(
    ("means", "variances", "message"),
    [
        ([], [], "0 means"),
        ([[[1]]], [[[1]], [[1]]], "1 means and 2 variances"),
        (np.ones((2, 2)), np.ones((2, 2)), r"means\[0\].*\(2,\).*matrices"),
        ([[[1, 2], [3]]], [[[1]]], "rows differ"),
        ([np.ones((2, 3))], [np.ones((3, 2))], r"variances\[0\] \(3, 2\)"),
        ([np.ones((2, 3))] * 2, [np.ones((2, 3))] * 2, "first-applied first"),
        ([[[1]]], [[[-1]]], "negative"),
        ([[[np.nan]]], [[[1]]], "finite real"),
        ([[[1j]]], [[[1]]], "finite real"),
    ],
)
def test_bad_input_is_named(means, variances, message):
    with pytest.raises(ValueError, match=message):
        product_covariance(means, variances)


def test_moments_of_a_centred_entry_agree_with_monte_carlo():
    entries = multiply(np.random.default_rng(0).normal(0, 0.4, (3, 40_000, 6, 6))).ravel()
    variance, kurtosis = centred_entry_moments(3, 6, 0.4)
    assert entries.var() == pytest.approx(variance, rel=0.02)
    assert stats.kurtosis(entries) == pytest.approx(kurtosis, rel=0.05)


def test_off_diagonal_share():
    assert off_diagonal_share(np.array([[2.0, 1], [1, 2]])) == pytest.approx(0.2)
    assert off_diagonal_share(np.eye(3)) == 0
    assert np.isnan(off_diagonal_share(np.zeros((2, 2))))


@pytest.mark.parametrize("slope", [0.1, 1.0])
def test_the_linearized_product_is_the_jacobian_of_the_same_layers(slope):
    rng = np.random.default_rng(0)
    matrices, biases, inputs = (
        rng.normal(size=(4, 6, 5, 5)),
        rng.normal(size=(4, 6, 5)),
        rng.normal(size=(6, 5)),
    )

    def layers(h):
        for matrix, bias in zip(torch.tensor(matrices), torch.tensor(biases), strict=True):
            h = torch.nn.functional.leaky_relu((matrix @ h[..., None])[..., 0] + bias, slope)
        return h.sum(0)

    jacobians = torch.autograd.functional.jacobian(layers, torch.tensor(inputs)).transpose(0, 1)
    np.testing.assert_allclose(linearized_products(matrices, biases, inputs, slope), jacobians)
