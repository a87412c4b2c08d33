import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bnnexp.numerics.mcmc.diagnostics import diagnose, ess, rhat
from bnnexp.numerics.mcmc.settings import Statistics

HEALTHY = Statistics(1000, 0.8, 800, 0, 0, 0.1, 10_000)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_ess_of_an_autoregression_is_its_closed_form(correlation):
    chains = lfilter([1], [1, -correlation], noise(4, 10_000))
    assert ess(chains) == pytest.approx(40_000 * (1 - correlation) / (1 + correlation), rel=0.12)


def test_rhat_sees_a_chain_apart_and_a_lone_chain_that_drifts():
    values = noise(4, 501, 3)
    values[0, :, 1] += 2
    values[0, :, 2] += np.linspace(0, 3, 501)
    assert (
        (rhat(values) > 1.05).tolist()
        == (rhat(values[:1]) > [1.05, 0.9, 1.05]).tolist()
        == [False, True, True]
    )


@pytest.mark.parametrize("change", [lambda values: values + 0.5, lambda values: values * 3])
def test_rhat_is_arvizs(change, monkeypatch):
    monkeypatch.setattr("bnnexp.numerics.mcmc.diagnostics.CHUNK_VALUES", 1000)
    draws = np.random.default_rng(0).standard_t(3, size=(3, 101, 4)).round(1)
    draws[0, :, 2] = change(draws[0, :, 2])
    expected = [float(array_stats.rhat(draws[..., n], method="rank")) for n in range(4)]
    assert rhat(draws) == pytest.approx(expected, rel=1e-9) and rhat(draws).argmax() == 2


def test_healthy_chains_get_no_warning():
    diagnostics = diagnose(noise(2, 500, 3, 2), [HEALTHY, HEALTHY])
    assert diagnostics.mixed and not diagnostics.warnings and diagnostics.ess.shape == (3, 2)


def test_slow_chains_are_said_not_to_have_mixed():
    diagnostics = diagnose(noise(2, 500, 1).cumsum(axis=1), [HEALTHY, HEALTHY])
    assert not diagnostics.mixed
    assert "R-hat" in diagnostics.warnings[0] and "effective draws" in diagnostics.warnings[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [np.ones((2, 50)), np.full((2, 50), np.nan), noise(2, 3), noise(1, 1)])
def test_what_cannot_be_judged_never_counts_as_mixed(values):
    diagnostics = diagnose(values, [HEALTHY])
    assert not diagnostics.mixed and "cannot be judged" in diagnostics.warnings[0]


def test_each_fault_has_its_sentence():
    stuck, diverged, limited = diagnose(
        noise(2, 500), [HEALTHY, Statistics(1000, 0, 3, 7, 20, 1, 1)]
    ).warnings
    assert "1 of 2 " in stuck and "stuck" in stuck
    assert "7 of 2,000" in diverged and "diverged" in diverged
    assert "20 of 2,000" in limited and "depth" in limited


def test_diagnosing_loads_neither_numba_nor_torch():
    code = (
        "import sys; from bnnexp.numerics.mcmc.diagnostics import ess; ess([range(9)]);"
        "sys.exit(bool({'numba', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
