"""What a chain is asked for, and what it gives back."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Algorithm = Literal["hmc", "nuts", "langevin", "hamiltorch"]
# A chain that moves in fewer of its transitions than this is stuck.
MIN_MOVING_SHARE = 0.05
TALLIED = ("transitions", "acceptance", "diverged", "hit_limit", "gradients")


@dataclass(frozen=True)
class Sampler:
    """One chain: `warmup` transitions that tune it, then `draws * thin` of which every `thin`-th is kept."""

    method: Algorithm
    warmup: int
    draws: int
    thin: int = 1
    step_size: float = 0.01  # where dual averaging starts
    target_acceptance: float = 0.8
    steps: int = 100  # hmc, hamiltorch: leapfrog steps a trajectory
    jitter: float = 0.0  # hmc: each trajectory's step is scaled by a uniform draw from 1 ± jitter
    adapt_mass: bool = False  # hmc: tune a diagonal mass too, as nuts does unless it keeps the prior's
    prior_mass: bool = False  # of a network: keep the prior's variances as the inverse mass
    langevin_start: int = 0  # gradients of Langevin before the warm-up; they tune langevin's own step
    max_depth: int = 10  # nuts: a trajectory has fewer than 2**max_depth steps
    duration: float = math.inf  # hmc, nuts: a trajectory whose steps add up to this is long enough
    energy_variance: float = 0.01  # langevin: the mean square of a step's energy error, over the dimensions


@dataclass(frozen=True)
class Statistics:
    """How a chain ran. The first five count what followed warm-up, the transitions thinned away included."""

    transitions: int
    acceptance: float  # the mean acceptance probability
    moves: int  # transitions that changed the position
    divergences: int
    depth_limit_hits: int  # nuts trajectories cut short by `max_depth`
    step_size: float
    gradients: int  # warm-up included

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Statistics":
        """From arrays of one number each, under the fields' names."""
        return cls(*(np.asarray(arrays[field.name]).item() for field in fields(cls)))

    @property
    def stuck(self) -> bool:
        return self.moves < MIN_MOVING_SHARE * self.transitions


def spaced_places(length: int, count: int) -> NDArray[np.int64]:
    """So many places along a chain, of which the last is its end."""
    return np.arange(1, count + 1) * length // count - 1


@dataclass(frozen=True)
class Trace:
    """A chain's draws so far."""

    draws: NDArray[np.floating]  # (draws, dimensions); float32 for a network
    log_density: NDArray[np.float64]  # (draws,)
    statistics: Statistics
    seconds: float  # CPU time without compiling: the one field that differs between runs
    tally: NDArray[np.float64] | None = None  # (draws, TALLIED): the totals since warm-up, at each draw

    def thinned(self, count: int) -> "Trace":
        """At most `count` of the draws, evenly spaced."""
        if len(self.draws) <= count:
            return self
        spaced = spaced_places(len(self.draws), count)
        tally = None if self.tally is None else self.tally[spaced]
        return replace(self, draws=self.draws[spaced], log_density=self.log_density[spaced], tally=tally)
