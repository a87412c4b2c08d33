import numpy as np
import pytest
from models import model_of

from bnnexp.numerics.mcmc import adaptation, transitions
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.diagnostics import chain_warnings
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain, run_chain
from bnnexp.numerics.mcmc.transitions import MOMENTUM, langevin_move
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.target import Target

LINE = model_of(Perceptron((19, 1)), FixedNoise(2.0), (1.0,))
X, Y = np.random.default_rng(0).normal(size=(30, 19)), np.random.default_rng(1).normal(size=30)
DESIGN = np.column_stack([X, np.ones(30)])
COVARIANCE = np.linalg.inv(DESIGN.T @ DESIGN / 4 + np.eye(20))


def sampler(energy_variance, draws=1):
    return Sampler("langevin", 0, draws, langevin_start=20_000, energy_variance=energy_variance)


def test_the_bias_on_a_gaussian_shrinks_with_the_step():
    steps, errors = [], []
    for energy_variance in (1e-1, 1e-3, 1e-6):
        trace = run_chain(Target(LINE, X, Y), sampler(energy_variance, 20_000), 0)
        whitened = np.linalg.solve(
            np.linalg.cholesky(COVARIANCE), (trace.draws - COVARIANCE @ DESIGN.T @ Y / 4).T
        )
        np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.05)
        steps.append(trace.statistics.step_size)
        errors.append(abs(whitened.var(axis=1).mean() - 1))
    assert steps[0] > steps[1] > steps[2] and errors[0] > 2 * errors[1] > 4 * errors[2] and errors[2] < 0.02


@pytest.mark.parametrize("target", [1e-2, 1e-4])
def test_the_step_is_tuned_to_the_mean_squared_energy_error_at_unit_speed(target):
    chain = new_chain(Target(LINE, X, Y), sampler(target), 0)
    adaptation.warm_up(chain)
    assert chain.step(chain.move, 2000)[1].energy_variance.mean() == pytest.approx(target, rel=0.3)
    assert np.linalg.norm(chain.state.point[MOMENTUM]) == pytest.approx(1)


def test_the_energy_error_is_of_third_order_in_the_step():
    def error(step_size):
        chain = new_chain(Target(LINE, X, Y), sampler(1.0), 0, start=np.full(20, 0.3))
        return chain.step(langevin_move(step_size, 20, 1.0)._replace(steps=1))[1].energy_variance[0] ** 0.5

    assert error(0.4) / error(0.2) == pytest.approx(8, rel=0.3)


def test_a_chain_in_a_stiff_place_shrinks_its_step_leaves_and_counts_the_blow_ups():
    def walled(position, gradient):
        excess = np.maximum(position - 1, 0)
        gradient[:] = -position - 1e4 * excess
        return -(position @ position + 1e4 * excess @ excess) / 2

    settings = Sampler("langevin", 0, 200, step_size=0.5)
    trace = adaptation.run(
        Chain(transitions.advance, walled, np.full(4, 1.2), settings, np.random.default_rng(0))
    )
    assert trace.statistics.divergences > 0 and trace.statistics.moves > 190
    assert (trace.draws[100:] < 1.05).all() and "diverged" in chain_warnings([trace.statistics])[0]


def test_a_chain_that_no_step_frees_is_called_stuck():
    def point(position, gradient):
        gradient[:] = 1.0
        return np.nan if position.any() else 0.0

    chain = Chain(
        transitions.advance, point, np.zeros(3), Sampler("langevin", 0, 20), np.random.default_rng(0)
    )
    assert adaptation.run(chain).statistics.stuck
