import random
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from models import log_density, model_of

from bnnexp.errors import UserError
from bnnexp.numerics.mcmc.hamiltorch_chain import (
    HOME_PAGE,
    contained_hamiltorch,
    log_prob_of,
    require_hamiltorch,
)
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.target import Target

needs_hamiltorch = pytest.mark.skipif(
    find_spec("hamiltorch") is None, reason=f"hamiltorch is not installed; it is at {HOME_PAGE}"
)
X = np.random.default_rng(0).normal(size=(30, 2))
LINE = model_of(Perceptron((2, 1)), FixedNoise(0.5), (1.0,))
Y = X @ [3.0, -2.0] + 0.5 * np.random.default_rng(1).normal(size=30)


def test_without_the_package_the_error_points_to_its_home(monkeypatch):
    monkeypatch.setitem(sys.modules, "hamiltorch", None)
    with pytest.raises(UserError, match=HOME_PAGE):
        require_hamiltorch()
    with pytest.raises(UserError, match=HOME_PAGE):
        run_chain(Target(LINE, X, Y), Sampler("hamiltorch", 1, 1), 0)


@needs_hamiltorch
@pytest.mark.parametrize("likelihood", [Bernoulli(), Categorical(3), FixedNoise(0.3)])
def test_it_targets_the_same_density(likelihood):
    model = model_of(Perceptron((2, 5, likelihood.outputs), "leaky", 0.5), likelihood, (0.7, 2.0))
    target, offsets = Target(model, X, np.arange(30) % max(likelihood.outputs, 2), 3.0), []
    with contained_hamiltorch(0) as hamiltorch:
        log_prob = log_prob_of(hamiltorch, target)
        for position in torch.randn(2, model.size):
            theirs = log_prob(position.requires_grad_())
            ours, gradient = log_density(target, position.detach().numpy())
            np.testing.assert_allclose(
                torch.autograd.grad(theirs, position)[0], gradient, rtol=1e-4, atol=1e-3
            )
            offsets.append(ours - theirs.item())
    assert offsets[0] == pytest.approx(offsets[1], abs=1e-3)


@needs_hamiltorch
def test_it_finds_the_exact_posterior_quietly_and_leaves_the_generators_alone(capsys):
    before = random.getstate(), torch.get_rng_state()
    trace = run_chain(Target(LINE, X, Y), Sampler("hamiltorch", 50, 600, steps=2), 0)
    design = np.column_stack([X, np.ones(30)])
    covariance = np.linalg.inv(design.T @ design / 0.25 + np.eye(3))
    whitened = (trace.draws - covariance @ design.T @ Y / 0.25) / np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(whitened.mean(axis=0), 0, atol=0.2)
    np.testing.assert_allclose(whitened.std(axis=0), 1, atol=0.2)
    assert len(trace.draws) == 600 and trace.statistics.acceptance > 0.6 and not trace.statistics.divergences
    assert random.getstate() == before[0] and torch.get_rng_state().equal(before[1])
    assert not capsys.readouterr().out


@needs_hamiltorch
def test_no_chain_jumps_back_to_its_start():
    # At this acceptance, about half of the seeds reject the first proposal after warm-up.
    sampler = Sampler("hamiltorch", 40, 3, steps=3, target_acceptance=0.4)
    traces = [run_chain(Target(LINE, X, Y), sampler, seed, start=[0, 0, 0]) for seed in range(6)]
    assert all(np.abs(trace.draws[:, 0] - 3).max() < 1 for trace in traces)
    np.testing.assert_array_equal(
        run_chain(Target(LINE, X, Y), sampler, 0, start=[0, 0, 0]).draws, traces[0].draws
    )


@needs_hamiltorch
def test_its_divergences_are_counted():
    statistics = run_chain(
        Target(LINE, X, Y), Sampler("hamiltorch", 0, 4, steps=30, step_size=1e3), 0
    ).statistics
    assert (statistics.divergences, statistics.moves) == (4, 0)
