"""A Markov chain on any density: warm-up, draws, thinning and the count of what happened."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bnnexp.numerics.hmc.adaptation import DualAveraging, RunningVariance, mass_windows
from bnnexp.numerics.hmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.hmc.transitions import (
    ACCEPTANCE,
    DIVERGED,
    GRADIENT,
    GRADIENTS,
    HIT_LIMIT,
    LOG_DENSITY,
    MOVED,
    POSITION,
    Move,
    State,
)

# Transitions in one compiled call: few enough that Ctrl-C is heard soon.
BATCH = 16
_FIELDS = GRADIENTS + 1


class Chain:
    """`advance` is `transitions.advance`, compiled or not, and `density` is what it evaluates."""

    def __init__(
        self,
        advance: Callable[..., None],
        density: Any,
        start: NDArray[np.floating],
        sampler: Sampler,
        rng: np.random.Generator,
    ) -> None:
        self._advance, self._density, self._sampler, self._rng = advance, density, sampler, rng
        self._state = State.at(start, sampler.max_depth)
        steps = 0 if sampler.method == "nuts" else int(sampler.steps)
        self._move = Move(float(sampler.step_size), steps, float(sampler.jitter))
        self._totals, self._transitions = np.zeros(_FIELDS), 0
        self.gradients, self._seconds = 1, 0.0
        self._run(self._move, 0)
        if not (np.isfinite(self._state.log_density[0]) and np.isfinite(self._state.point[GRADIENT]).all()):
            raise ValueError(
                f"The log density ({self._state.log_density[0]}) and its gradient must be finite at the "
                "starting point. Start elsewhere, or check the data for NaN."
            )

    def _run(self, move: Move, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Positions (count, dimensions) and records (count, fields) of the next transitions."""
        began = time.process_time()
        mass = self._state.inverse_mass**-0.5
        path, records = mass * self._rng.standard_normal((count, len(mass))), np.zeros((count, _FIELDS))
        self._advance(self._density, self._state, move, self._rng, path, records)
        self.gradients += int(records[:, GRADIENTS].sum())
        self._seconds += time.process_time() - began
        return path, records

    def _reasonable_step(self, step_size: float) -> float:
        """Double or halve until one step's acceptance crosses a half (Hoffman and Gelman's algorithm 4)."""

        def accepted() -> bool:
            return self._run(Move(step_size, 1, 0.0), 1)[1][0, ACCEPTANCE] > 0.5

        grow = accepted()
        for _ in range(50):
            step_size *= 2.0 if grow else 0.5
            if accepted() != grow:
                break
        return step_size

    def warm_up(self) -> None:
        sampler, inverse_mass = self._sampler, self._state.inverse_mass
        windows = mass_windows(sampler.warmup) if sampler.method == "nuts" or sampler.adapt_mass else []
        first_step = self._reasonable_step(sampler.step_size) if windows else sampler.step_size
        tuner = DualAveraging(first_step, sampler.target_acceptance)
        variance = RunningVariance(len(inverse_mass))
        for index in range(sampler.warmup):
            _, records = self._run(self._move._replace(step_size=float(tuner.step_size)), 1)
            tuner.update(float(records[0, ACCEPTANCE]))
            if windows and index in windows[0]:
                variance.add(self._state.point[POSITION])
                if index == windows[0][-1]:
                    inverse_mass[:] = variance.regularised(inverse_mass)
                    windows, variance = windows[1:], RunningVariance(len(inverse_mass))
                    tuner = DualAveraging(self._reasonable_step(tuner.average), sampler.target_acceptance)
        self._move = self._move._replace(step_size=float(tuner.average))

    def fill(self, draws: NDArray[np.floating], log_density: NDArray[np.float64], thin: int) -> None:
        """Go on, and write every `thin`-th position and its log density to the arrays."""
        total, kept = len(draws) * thin, 0
        for done in range(0, total, BATCH):
            path, records = self._run(self._move, min(BATCH, total - done))
            self._totals += records.sum(axis=0)
            self._transitions += len(path)
            keep = slice((-done - 1) % thin, None, thin)
            count = len(path[keep])
            draws[kept : kept + count], log_density[kept : kept + count] = (
                path[keep],
                records[keep, LOG_DENSITY],
            )
            kept += count

    def trace(self, draws: NDArray[np.floating], log_density: NDArray[np.float64]) -> Trace:
        statistics = Statistics(
            transitions=self._transitions,
            acceptance=float(self._totals[ACCEPTANCE] / self._transitions),
            moves=int(self._totals[MOVED]),
            divergences=int(self._totals[DIVERGED]),
            depth_limit_hits=int(self._totals[HIT_LIMIT]),
            step_size=self._move.step_size,
            gradients=self.gradients,
        )
        return Trace(draws, log_density, statistics, self._seconds)

    def run(self, dtype: DTypeLike) -> Trace:
        """Warm up, and take the sampler's draws."""
        count = self._sampler.draws
        draws, log_density = np.empty((count, len(self._state.scratch)), dtype), np.empty(count)
        self.warm_up()
        self.fill(draws, log_density, self._sampler.thin)
        return self.trace(draws, log_density)

    def run_until(self, enough: Callable[[Trace], bool], gradients: int, dtype: DTypeLike) -> Trace:
        """Run on until evenly spaced draws of the whole chain are `enough` or `gradients` are spent."""
        trace, count, thin = self.run(dtype), self._sampler.draws, self._sampler.thin
        draws, log_density = np.tile(trace.draws, (2, 1)), np.tile(trace.log_density, 2)
        stored = count
        while self.gradients < gradients and not enough(trace):
            if stored == len(draws):
                draws[:count], log_density[:count] = draws[1::2], log_density[1::2]
                stored, thin = count, 2 * thin
            stop = min(stored + (count + 1) // 2, len(draws))
            while stored < stop and self.gradients < gradients:
                more = slice(stored, min(stored + BATCH // thin + 1, stop))
                self.fill(draws[more], log_density[more], thin)
                stored = more.stop
            spaced = (np.arange(1, count + 1) * stored) // count - 1
            trace = self.trace(draws[spaced], log_density[spaced])
        return trace
