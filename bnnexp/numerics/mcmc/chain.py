"""A Markov chain on any density: its draws, their thinning, and the count of what happened."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bnnexp.numerics.mcmc.settings import TALLIED, Sampler, Statistics, Trace
from bnnexp.numerics.mcmc.transitions import GRADIENT, Kind, Move, Record, State, langevin_move

# Transitions in one compiled call: few enough that Ctrl-C is heard soon.
BATCH = 16


def _first_move(sampler: Sampler, size: int) -> Move:
    step_size = float(sampler.step_size)
    match sampler.method:
        case "hmc":
            return Move(
                Kind.HMC, step_size, sampler.steps, float(sampler.jitter), duration=float(sampler.duration)
            )
        case "nuts":
            return Move(Kind.NUTS, step_size, sampler.max_depth, duration=float(sampler.duration))
        case "langevin":
            return langevin_move(step_size, size, sampler.energy_variance)
        case "hamiltorch":
            raise ValueError("hamiltorch runs its own chains")


class Observer(Protocol):
    """Sees every transition after the warm-up, however few of them the chain keeps."""

    def add(self, number: int, position: NDArray[np.float64], log_density: float) -> None:
        """`number` counts from 1."""

    def checkpoint(self) -> dict[str, Any]: ...

    def resume(self, saved: Mapping[str, Any]) -> None: ...


class Chain:
    """`advance` is `transitions.advance`, compiled or not, and `density` is what it evaluates.

    `adaptation` tunes `move` and the state's mass before any draw is taken.
    """

    def __init__(
        self,
        advance: Callable[..., None],
        density: Any,
        start: NDArray[np.floating],
        sampler: Sampler,
        rng: np.random.Generator,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self._advance, self._density, self._rng, self.sampler = advance, density, rng, sampler
        self.state = State.at(start, sampler.max_depth)
        self.move = _first_move(sampler, len(start))
        # The inverse mass that suits a position, where that varies; Langevin's warm-up follows it.
        self.suited_mass: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None
        # Makes the density easier, given the position and the share of Langevin's warm-up that is done.
        self.ease: Callable[[NDArray[np.float64], float], None] | None = None
        self.gradients, self._seconds, self._transitions, self._thin = 1, 0.0, 0, sampler.thin
        self._totals = np.zeros(len(Record._fields))
        # For each kept draw, its log density and then its tally.
        self._draws, self._notes = np.empty((0, len(start)), dtype), np.empty((0, 1 + len(TALLIED)))
        self.tick: Callable[[int], object] = lambda transitions: None  # hears of those that count as progress
        self.observer: Observer | None = None
        self.step(self.move, 0)
        if not (np.isfinite(self.state.log_density[0]) and np.isfinite(self.state.point[GRADIENT]).all()):
            raise ValueError(
                f"The log density ({self.state.log_density[0]}) and its gradient must be finite at the "
                "starting point. Start elsewhere, or check the data for NaN."
            )

    def step(self, move: Move, count: int = 1) -> tuple[NDArray[np.float64], Record]:
        """Positions (count, dimensions) and records of the next transitions, which are not kept."""
        began = time.process_time()
        mass = self.state.inverse_mass**-0.5
        path = mass * self._rng.standard_normal((count, len(mass)))
        table = np.zeros((count, len(Record._fields)))
        # Overflow on a diverging trajectory is counted, so it needs no warning.
        with np.errstate(over="ignore", invalid="ignore"):
            self._advance(self._density, self.state, move, self._rng, path, table)
        records = Record(*table.T)
        self.gradients += int(records.gradients.sum())
        self._seconds += time.process_time() - began
        return path, records

    def draw(self, count: int, gradients: float = np.inf) -> None:
        """Keep `count` more draws, or fewer once the chain has spent `gradients` in all."""
        kept, thin = len(self._draws), self._thin
        draws = np.empty((kept + count, self._draws.shape[1]), self._draws.dtype)
        notes = np.empty((kept + count, self._notes.shape[1]))
        draws[:kept], notes[:kept] = self._draws, self._notes
        done = 0
        while done < count * thin and (done % thin or self.gradients < gradients):
            # Under a budget a batch ends at a draw, where the chain can stop.
            left = count * thin - done if np.isinf(gradients) else thin - done % thin
            path, records = self.step(self.move, min(BATCH, left))
            if self.observer:
                for index, position in enumerate(path):
                    self.observer.add(self._transitions + index + 1, position, records.log_density[index])
            totals = self._totals + np.transpose(records).cumsum(axis=0)
            chosen = np.arange((-done - 1) % thin, len(path), thin)
            if len(chosen):
                new, so_far = slice(kept, kept + len(chosen)), Record(*totals[chosen].T)
                tally = self._transitions + chosen + 1, *(getattr(so_far, name) for name in TALLIED[1:])
                draws[new], notes[new] = path[chosen], np.transpose([records.log_density[chosen], *tally])
            self._totals, self._transitions = totals[-1], self._transitions + len(path)
            done, kept = done + len(path), kept + len(chosen)
            self.tick(len(path))
        self._draws, self._notes = draws[:kept], notes[:kept]

    def draw_until(self, gradients: float) -> None:
        """Go on to so many gradients in all. It thins itself, to hold at most twice the sampler's draws."""
        most = 2 * self.sampler.draws
        while self.gradients < gradients:
            if len(self._draws) == most:
                self._draws, self._notes = self._draws[1::2], self._notes[1::2]
                self._thin *= 2
            self.draw(most - len(self._draws), gradients)

    def trace(self, count: int = 0) -> Trace:
        """At most so many draws, or the sampler's number, spread evenly over the chain so far."""
        totals = Record(*self._totals)
        statistics = Statistics(
            transitions=self._transitions,
            acceptance=float(totals.acceptance / self._transitions),
            moves=int(totals.moved),
            divergences=int(totals.diverged),
            depth_limit_hits=int(totals.hit_limit),
            step_size=self.move.step_size,
            gradients=self.gradients,
        )
        whole = Trace(self._draws, self._notes[:, 0], statistics, self._seconds, self._notes[:, 1:])
        return whole.thinned(count or self.sampler.draws)

    def checkpoint(self) -> dict[str, Any]:
        """Plain arrays from which `resume` goes on exactly as this chain would."""
        counts = self.gradients, self._transitions, self._thin, self.move.step_size
        return {
            **{name: getattr(self.state, name) for name in ("point", "log_density", "inverse_mass")},
            "counts": json.dumps([*counts, self._rng.bit_generator.state]),
            "totals": self._totals,
            "kept": self._draws,
            "notes": self._notes,
            **(self.observer.checkpoint() if self.observer else {}),
        }

    def resume(self, saved: Mapping[str, Any]) -> None:
        for name in ("point", "log_density", "inverse_mass"):
            getattr(self.state, name)[:] = saved[name]
        self.gradients, self._transitions, self._thin, step_size, generator = json.loads(str(saved["counts"]))
        self.move, self._rng.bit_generator.state = self.move._replace(step_size=step_size), generator
        self._totals = saved["totals"].copy()
        self._draws, self._notes = saved["kept"], saved["notes"]
        if self.observer:
            self.observer.resume(saved)
