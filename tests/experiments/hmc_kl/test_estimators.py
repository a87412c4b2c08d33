"""Calibration on made-up chains of 100 dimensions and 5,000 draws."""

import numpy as np
import pytest
from scipy.signal import lfilter

from bnnexp.experiments.hmc_kl.claims.curve import NULL_TOLERANCE
from bnnexp.experiments.hmc_kl.estimators import chain_kl, evenly_spaced, single_kl
from bnnexp.experiments.hmc_kl.gate import MAX_NULL_SHARE, plain_reasons
from bnnexp.experiments.hmc_kl.mixture import RIDGE
from bnnexp.numerics.gaussian import meanfield_kl, square_root

DRAWS, DIMS = 5000, 100


def series(rng, autocorrelations, draws=DRAWS):
    """Independent stationary AR(1) series of unit variance, (draws, len(autocorrelations))."""
    return np.transpose(
        [
            lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=draws), zi=rho * rng.normal(size=1))[0]
            for rho in autocorrelations
        ]
    )


def correlated(strength):
    """A covariance with ten common factors."""
    loadings = np.random.default_rng(1).normal(size=(DIMS, 10)) / 10**0.5
    return np.eye(DIMS) + strength * loadings @ loadings.T


def estimates(covariance, autocorrelations, repeats):
    """Of chains whose principal directions, longest first, have these autocorrelations."""
    rng, root = np.random.default_rng(0), square_root(covariance)
    return [chain_kl(series(rng, autocorrelations) @ root.T, rng) for _ in range(repeats)]


def passes(estimate):
    """The gate, had R-hat and ESS noticed nothing."""
    return not plain_reasons(estimate.null / estimate.kl, DRAWS / DIMS)


@pytest.mark.parametrize("autocorrelation", [0.0, 0.5, 0.9, 0.95])
def test_the_null_matches_the_kl_of_independent_series(autocorrelation):
    chains = estimates(np.eye(DIMS), [autocorrelation] * DIMS, repeats=20)
    assert np.mean([c.null for c in chains]) == pytest.approx(np.mean([c.kl for c in chains]), rel=0.02)
    assert not any(map(passes, chains))


@pytest.mark.parametrize("strength", [0.3, 3.0])
@pytest.mark.parametrize(
    ("slow", "autocorrelation"), [(0, 0.0), (3, 0.95), (5, 0.99), (10, 0.99), (DIMS, 0.7)]
)
def test_the_kl_errs_by_no_more_than_the_nulls_limit_whenever_the_gate_passes(
    strength, slow, autocorrelation
):
    covariance = correlated(strength)
    chains = estimates(covariance, [autocorrelation] * slow + [0.0] * (DIMS - slow), repeats=3)
    passed = [chain.kl for chain in chains if passes(chain)]
    assert [meanfield_kl(covariance)] * len(passed) == pytest.approx(passed, rel=MAX_NULL_SHARE)
    assert slow > 3 or len(passed) == 3


@pytest.mark.parametrize("strength", [0.3, 3.0])
@pytest.mark.parametrize("autocorrelation", [0.95, 0.99, 0.999])
def test_the_gate_refuses_when_every_direction_is_slow(strength, autocorrelation):
    assert not any(map(passes, estimates(correlated(strength), [autocorrelation] * DIMS, repeats=2)))


@pytest.mark.parametrize("acceptance", [1.0, 0.26])
@pytest.mark.parametrize("autocorrelation", [0.0, 0.9, 0.999])
def test_the_null_matches_a_singular_kl_however_a_chain_sticks_or_crawls(acceptance, autocorrelation):
    rng = np.random.default_rng(0)
    states = series(rng, [autocorrelation] * 220, draws=200) / (1 - autocorrelation) ** 0.25
    chain = chain_kl(states[np.append(0, rng.random(199) < acceptance).cumsum()], rng)
    assert chain.null == pytest.approx(chain.kl, rel=NULL_TOLERANCE / 2)


@pytest.mark.parametrize(
    ("evidence", "objection"), [((0.251, 50), "null"), ((np.nan, 50), "null"), ((0.25, 49), "draws a weight")]
)
def test_each_condition_alone_closes_the_gate(evidence, objection):
    (only,) = plain_reasons(*evidence)
    assert objection in only


@pytest.mark.parametrize("scale", [1e-4, 1.0, 10.0, np.append(100.0, np.ones(DIMS - 1))])
@pytest.mark.parametrize(("distinct", "repeats"), [(1, 5), (2, 1), (10, 4), (59, 1), (60, 1), (150, 1)])
def test_the_kl_of_few_draws_is_that_of_their_singular_values(scale, distinct, repeats):
    draws = np.repeat(scale * np.random.default_rng(0).normal(size=(distinct, DIMS)), repeats, axis=0)
    _, singular, directions = np.linalg.svd(draws - draws.mean(axis=0))
    variances = np.pad(singular**2, (0, DIMS - len(singular))) / len(draws) + RIDGE
    expected = (np.log(variances).sum() + np.log((1 / variances) @ directions**2).sum()) / 2
    assert single_kl(draws) == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_a_kl_that_rounding_decides_is_nan():
    assert np.isnan(single_kl(1e9 * np.random.default_rng(0).normal(size=(10, 20))))


def test_evenly_spaced_draws_span_the_chain_and_never_repeat():
    assert evenly_spaced(np.arange(9), 3).tolist() == [0, 4, 8]
    assert evenly_spaced(np.arange(3), 9).tolist() == [0, 1, 2]
