"""Warm-up, which wraps a chain's transitions: it tunes the step size, and measures the mass in windows."""

import math

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Trace
from bnnexp.numerics.mcmc.transitions import LANGEVIN_STEPS, POSITION, Kind, Move, langevin_move

# Keeps the step a finite positive number on a density that accepts everything, or nothing.
LOG_STEP_LIMIT = 100.0
SAFE_SHARE = 0.6  # of the least step that diverged
# Transitions of Langevin between two changes of its step: Python's share of one is as dear as a gradient.
STEERED_TOGETHER = 4
# The share of the way to the suited mass that each such change goes, at first; it falls to nothing.
MASS_GAIN = 0.1
LEAST_WINDOW = 5  # draws from which a mass is measured


class DualAveraging:
    """Steers the step size to a mean acceptance probability: Hoffman and Gelman (2014), algorithm 5."""

    def __init__(self, step_size: float, target_acceptance: float) -> None:
        self.step_size = step_size  # to try next
        self.average = step_size  # to keep when warm-up ends
        self._target = target_acceptance
        self._centre = math.log(10 * step_size)
        self._shortfall = 0.0
        self._count = 0

    def update(self, acceptance: float) -> None:
        self._count += 1
        self._shortfall += (self._target - acceptance - self._shortfall) / (self._count + 10)
        log_step = self._centre - math.sqrt(self._count) / 0.05 * self._shortfall
        self.step_size = math.exp(min(max(log_step, -LOG_STEP_LIMIT), LOG_STEP_LIMIT))
        self.average *= (self.step_size / self.average) ** self._count**-0.75


def mass_windows(warmup: int) -> list[range]:
    """Stan's schedule: windows that double, between two stretches that tune the step size alone."""
    if warmup < 20:
        return []
    if warmup < 150:
        return [range(int(0.15 * warmup), warmup - max(warmup // 10, 10))]
    windows, start, size, end = [], 75, 25, warmup - 50
    while start + 3 * size <= end:
        windows.append(range(start, start + size))
        start, size = start + size, 2 * size
    return [*windows, range(start, end)]


class RunningVariance:
    """Each coordinate's variance without keeping the draws (Welford, 1962)."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self._mean, self._squares = np.zeros(size), np.zeros(size)

    def add(self, draw: NDArray[np.float64]) -> None:
        self.count += 1
        change = draw - self._mean
        self._mean += change / self.count
        self._squares += change * (draw - self._mean)

    def regularised(self, previous: NDArray[np.float64]) -> NDArray[np.float64]:
        """Shrunk, with the weight of five draws, towards a thousandth of the previous window's estimate.

        Stan shrinks towards 0.001 in every window, which swamps a coordinate whose variance is far smaller.
        """
        return (self.count * self._squares / (self.count - 1) + 5e-3 * previous) / (self.count + 5)


def _reasonable_step(chain: Chain, step_size: float) -> float:
    """Double or halve until one step's acceptance crosses a half (Hoffman and Gelman's algorithm 4)."""

    def accepted() -> bool:
        return chain.step(Move(Kind.HMC, step_size))[1].acceptance[0] > 0.5

    grow = accepted()
    for _ in range(50):
        step_size *= 2.0 if grow else 0.5
        if accepted() != grow:
            break
    return step_size


def tune_with_mass(chain: Chain, gradients: float = math.inf) -> None:
    """Stan's warm-up: the step by dual averaging and, if the sampler asks for it, the mass in windows.

    It skips ahead wherever it would otherwise take more than so many gradients.
    """
    sampler, inverse_mass = chain.sampler, chain.state.inverse_mass
    windows = mass_windows(sampler.warmup) if sampler.method == "nuts" or sampler.adapt_mass else []
    first_step = _reasonable_step(chain, chain.move.step_size) if windows else chain.move.step_size
    tuner = DualAveraging(first_step, sampler.target_acceptance)
    variance, done = RunningVariance(len(inverse_mass)), 0
    while (index := done) < sampler.warmup:
        tuner.update(float(chain.step(chain.move._replace(step_size=tuner.step_size))[1].acceptance[0]))
        done = max(index + 1, int(sampler.warmup * min(1, chain.gradients / gradients)))
        chain.tick(done - index)
        if windows and index >= windows[0].start:
            variance.add(chain.state.point[POSITION])
            if done >= windows[0].stop and variance.count >= LEAST_WINDOW:
                inverse_mass[:] = variance.regularised(inverse_mass)
                windows, variance = windows[1:], RunningVariance(len(inverse_mass))
                tuner = DualAveraging(_reasonable_step(chain, tuner.average), sampler.target_acceptance)
    chain.move = chain.move._replace(step_size=tuner.average)


def tune_step(chain: Chain) -> None:
    """Tune the step alone, and keep it well below any that diverged: a network's stiffness varies.

    NUTS finds the step on short trajectories, which are cheap. Whole ones then carry the chain to stiffer
    places, and it goes on until a run of them has not diverged. They also cross more of a ReLU's kinks, so
    the step is lowered by what that run's acceptance lacks: rejections grow at most as the step's square.
    """
    sampler, whole, diverged = chain.sampler, chain.move, math.inf
    tuner = DualAveraging(_reasonable_step(chain, whole.step_size), sampler.target_acceptance)
    calm = sampler.warmup // 6
    for index in range(sampler.warmup - calm):
        done, move = index / sampler.warmup, whole._replace(step_size=tuner.step_size)
        if move.kind is Kind.NUTS:
            move = move._replace(steps=6 if done < 0.5 else 9)
        _, record = chain.step(move)
        tuner.update(float(record.acceptance[0]))
        # The first transitions may still be far from the typical set.
        if record.diverged[0] and done > 0.3:
            diverged = min(diverged, move.step_size)
    step_size = min(tuner.average, SAFE_SHARE * diverged)
    run: list[float] = []
    for _ in range(sampler.warmup):
        if len(run) == calm:
            break
        _, record = chain.step(whole._replace(step_size=step_size))
        run.append(float(record.acceptance[0]))
        if record.diverged[0]:
            step_size, run = SAFE_SHARE * step_size, []
    if whole.kind is Kind.NUTS and run and (acceptance := sum(run) / len(run)) < sampler.target_acceptance:
        step_size *= math.sqrt((1 - sampler.target_acceptance) / (1 - acceptance))
    chain.move = whole._replace(step_size=step_size)


def _ease(chain: Chain, done: float) -> None:
    if chain.ease:
        chain.ease(chain.state.point[POSITION], done)
        chain.step(chain.move, 0)  # the stored gradient is the old density's


def tune_langevin(chain: Chain, gradients: int) -> Move:
    """Run Langevin for so many gradients, steering its step to a mean squared energy error.

    The target starts ten times as high, to reach the typical set sooner. It is for the mean, since errors
    are heavy-tailed: a step that suits the typical one is too long, and inflates a learned noise.
    """
    sampler, size, step_size = chain.sampler, len(chain.state.inverse_mass), chain.move.step_size
    end = chain.gradients + gradients
    while chain.gradients < end:
        left = (end - chain.gradients) / gradients
        _ease(chain, 1 - left)
        target, gain = sampler.energy_variance * 10**left, 0.003 * 20**left
        count = min(STEERED_TOGETHER, math.ceil((end - chain.gradients) / LANGEVIN_STEPS))
        variances = chain.step(langevin_move(step_size, size, target), count)[1].energy_variance.tolist()
        step_size *= math.exp(-sum(min(gain * (variance / target - 1), 0.2) for variance in variances))
        if chain.suited_mass:
            inverse_mass, suited = chain.state.inverse_mass, chain.suited_mass(chain.state.point[POSITION])
            inverse_mass *= (suited / inverse_mass) ** (MASS_GAIN * left)
    _ease(chain, 1.0)
    return langevin_move(step_size, size, sampler.energy_variance)


def warm_up(chain: Chain) -> None:
    """Langevin first, if the sampler asks for it: it finds the typical set sooner than exact moves do."""
    langevin = tune_langevin(chain, chain.sampler.langevin_start)
    if chain.move.kind is Kind.LANGEVIN:
        chain.move = langevin
    elif chain.sampler.prior_mass:
        tune_step(chain)
    else:
        tune_with_mass(chain)


def run(chain: Chain) -> Trace:
    """Warm up, and take the sampler's draws."""
    warm_up(chain)
    chain.draw(chain.sampler.draws)
    return chain.trace()
