import numpy as np
import pytest
from scipy import stats

from bnnexp.numerics.kernel.normals import normals


def test_they_are_independent_standard_normals():
    draws = normals(np.random.default_rng(0), 10_000, 32).astype(np.float64)
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    assert (np.abs(draws) > 3.5).mean() == pytest.approx(2 * stats.norm.sf(3.5), rel=0.3)
    for values in (draws, draws**2):
        assert np.abs(np.corrcoef(values.T) - np.eye(32)).max() < 0.045


def test_they_are_the_transform_of_the_generators_bits_at_any_width():
    a, b = (
        np.random.default_rng(1)
        .bit_generator.random_raw(1600)
        .view(np.int32)
        .reshape(-1, 2, 16)
        .swapaxes(0, 1)
    )
    radius, angle = np.sqrt(-2 * np.log(np.abs(a + 0.5) / 2**31)), np.pi * b / 2**31
    expected = np.stack([radius * np.sin(angle), radius * np.cos(angle)], 1).ravel()
    np.testing.assert_allclose(normals(np.random.default_rng(1), 3, 1061).ravel(), expected[:3183], atol=1e-5)
