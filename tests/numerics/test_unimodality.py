import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.numerics.unimodality import unimodality_p_value, valley_score

UNIMODAL = {
    "normal": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "cauchy": lambda rng, size: rng.standard_cauchy(size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "lognormal": lambda rng, size: rng.lognormal(sigma=2, size=size),
    "product of normals": lambda rng, size: rng.normal(size=size) * rng.normal(size=size),
    # The hardest kind: any bump on the flat part has a peak on its other side.
    "spike on a plateau": lambda rng, size: rng.random(size) * np.where(rng.random(size) < 0.05, 1e-3, 1),
}


def two_normals(rng, size, distance, weight=0.5):
    return rng.normal(size=size) + distance * (rng.random(size) < weight)


@pytest.mark.parametrize("draws", [30, 200, 2000])
@pytest.mark.parametrize("law", UNIMODAL)
def test_false_positives_stay_within_the_level(law, draws):
    p = unimodality_p_value(UNIMODAL[law](np.random.default_rng(1), (draws, 1000)))
    assert np.mean(p <= 0.05) <= 0.05
    assert np.mean(p <= 0.01) <= 0.01


def test_the_bound_is_nearly_reached_so_little_power_is_given_away():
    p = unimodality_p_value(UNIMODAL["spike on a plateau"](np.random.default_rng(1), (1000, 3000)))
    assert np.mean(p <= 0.05) > 0.015


@pytest.mark.parametrize(
    ("draws", "distance", "weight"), [(100, 8, 0.5), (1000, 4, 0.5), (10_000, 3, 0.5), (10_000, 6, 0.06)]
)
def test_two_modes_are_found(draws, distance, weight):
    p = unimodality_p_value(two_normals(np.random.default_rng(2), (draws, 100), distance, weight))
    assert np.mean(p <= 0.01) >= 0.95


def test_a_mixture_with_one_mode_is_not_flagged():
    # Equal normals have two modes only when more than two standard deviations apart.
    p = unimodality_p_value(two_normals(np.random.default_rng(3), (10_000, 100), 2))
    assert np.mean(p <= 0.05) <= 0.05


@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.floats(-10, 10))
def test_order_scale_and_location_do_not_matter(seed, scale, shift):
    rng = np.random.default_rng(seed)
    sample = two_normals(rng, 300, 3)
    assert valley_score(scale * (rng.permutation(sample) + shift)) == pytest.approx(valley_score(sample))


def test_columns_are_tested_apart_and_left_unchanged():
    samples = two_normals(np.random.default_rng(4), (500, 2, 3), 4)
    before = samples.copy()
    p = unimodality_p_value(samples)
    assert p.shape == (2, 3)
    assert p[1, 2] == unimodality_p_value(samples[:, 1, 2])
    assert np.array_equal(samples, before)


@pytest.mark.filterwarnings("error")
def test_degenerate_samples_give_no_evidence():
    samples = np.ones((100, 3))
    samples[0, 1:] = np.nan, np.inf
    np.testing.assert_array_equal(unimodality_p_value(samples), [1, np.nan, np.nan])
    assert unimodality_p_value([0.0, 0.1, 9.0, 9.1]) == 1
