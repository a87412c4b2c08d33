"""The symmetric estimate and its gate, on Gaussians that have a network's symmetry."""

import numpy as np
import pytest
from models import symmetric_copy
from scipy.signal import lfilter

from bnnexp.claims import over_repeats
from bnnexp.experiments.hmc_kl.estimators import symmetric_kl
from bnnexp.experiments.hmc_kl.gate import symmetric_reasons
from bnnexp.experiments.hmc_kl.symmetry import Symmetry
from bnnexp.numerics.gaussian import meanfield_kl
from bnnexp.numerics.model.perceptron import Perceptron


def estimate(architecture, root, draws, rng, autocorrelation=0.0):
    """From four AR(1) chains with the covariance root rootᵀ."""
    symmetry, noise = Symmetry.of(architecture), rng.normal(size=(4, draws, architecture.size))
    noise[:, 1:] *= (1 - autocorrelation**2) ** 0.5
    chains = lfilter([1], [1, -autocorrelation], noise, axis=1) @ root.T + 0.5
    return symmetric_kl(symmetry, np.array([symmetry.moments(chain) for chain in chains]))


def unit_by_unit(architecture):
    """A root of a covariance in which each hidden unit has a factor of its own, on all that it touches."""
    loadings = []
    for layer, width in enumerate(architecture.sizes[1:-1]):

        def moved(one, other, layer=layer):
            orders = [list(range(size)) for size in architecture.sizes[1:-1]]
            orders[layer][one], orders[layer][other] = other, one
            return symmetric_copy(architecture, orders) != np.arange(architecture.size)

        loadings += [
            moved(unit, (unit + 1) % width) & moved(unit, (unit - 1) % width) for unit in range(width)
        ]
    factors = np.array(loadings, dtype=float)
    return np.linalg.cholesky(np.eye(architecture.size) + factors.T @ factors)


@pytest.mark.parametrize("sizes", [(2, 80, 1), (2, 16, 16, 1)])
def test_it_gives_a_known_kl_from_fewer_draws_than_dimensions(sizes):
    architecture = Perceptron(sizes)
    root = unit_by_unit(architecture)
    found = estimate(architecture, root, architecture.size // 5, np.random.default_rng(0))
    assert found.shares.mean() == pytest.approx(meanfield_kl(root @ root.T), rel=0.1)
    assert not symmetric_reasons(found.uncorrected, found.shares.mean())


def test_independent_weights_give_about_zero_at_the_edge_of_the_gate_and_the_interval_holds_it():
    architecture, rng = Perceptron((2, 4, 4, 1)), np.random.default_rng(0)
    found = [estimate(architecture, np.eye(architecture.size), 100, rng, 0.5) for _ in range(60)]
    intervals = [over_repeats(one.shares) for one in found]
    assert 0.07 < np.mean([one.uncorrected for one in found]) < 0.13
    assert np.mean([interval.value for interval in intervals]) == pytest.approx(0, abs=0.01)
    assert np.mean([interval.low < 0 < interval.high for interval in intervals]) > 0.9


def test_the_gate_refuses_chains_that_crawl():
    architecture = Perceptron((2, 4, 4, 1))
    found = estimate(architecture, np.eye(architecture.size), 100, np.random.default_rng(0), 0.95)
    assert symmetric_reasons(found.uncorrected, found.shares.mean())


@pytest.mark.parametrize(
    ("uncorrected", "corrected", "passes"),
    [(0.09, 0, True), (0.11, 0, False), (4, 3.1, True), (4, 2.9, False), (4, 5.1, False), (4, np.nan, False)],
)
def test_the_bias_must_be_small_in_nats_or_in_proportion(uncorrected, corrected, passes):
    assert (not symmetric_reasons(uncorrected, corrected)) == passes
