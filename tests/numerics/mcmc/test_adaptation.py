import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.numerics.mcmc.adaptation import DualAveraging, RunningVariance, mass_windows, tune_step
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.transitions import Record


def test_the_windows_of_a_thousand_steps_are_stans():
    assert [window.stop for window in mass_windows(1000)] == [100, 150, 250, 450, 950]


@given(st.integers(20, 5000))
def test_windows_touch_and_leave_time_to_tune_the_step(warmup):
    windows = mass_windows(warmup)
    assert all(a.stop == b.start for a, b in pairwise(windows))
    assert windows[0].start > 0 and windows[-1].stop <= warmup - 10 and min(map(len, windows)) >= 5


@pytest.mark.parametrize("start", [1e-4, 10.0])
def test_dual_averaging_finds_the_step_of_the_target_acceptance(start):
    tuner = DualAveraging(start, 0.8)
    for _ in range(2000):
        tuner.update(math.exp(-tuner.step_size))
    assert tuner.average == pytest.approx(-math.log(0.8), rel=0.1)


@pytest.mark.parametrize("acceptance", [0.0, 1.0])
def test_the_step_stays_positive_and_finite(acceptance):
    tuner = DualAveraging(1.0, 0.8)
    for _ in range(50_000):
        tuner.update(acceptance)
    assert 0 < tuner.average < math.inf


def test_the_step_suits_whole_trajectories_though_it_is_found_on_short_ones():
    def acceptance(step_size, depth):
        return math.exp(-(step_size**2) * (4 if depth > 9 else 1))

    def advance(density, state, move, rng, path, table):
        state.log_density[0] = 0
        table[:, Record._fields.index("acceptance")] = acceptance(move.step_size, move.steps)

    sampler = Sampler("nuts", 600, 1, target_acceptance=0.9, prior_mass=True, max_depth=13)
    chain = Chain(advance, None, np.zeros(2), sampler, np.random.default_rng(0))
    tune_step(chain)
    # The step of the short ones would give 0.9⁴ = 0.66.
    assert acceptance(chain.move.step_size, 13) == pytest.approx(0.9, abs=0.025)


def test_running_variance_is_numpys_far_from_zero():
    draws = np.random.default_rng(0).normal(1e6, [1, 30], (200, 2))
    variance = RunningVariance(2)
    for draw in draws:
        variance.add(draw)
    np.testing.assert_allclose(
        variance.regularised(np.ones(2)), (200 * draws.var(axis=0, ddof=1) + 5e-3) / 205
    )
