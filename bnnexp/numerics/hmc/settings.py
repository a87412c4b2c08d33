"""What a chain is asked for, and what it gives back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Method = Literal["hmc", "nuts", "hamiltorch"]


@dataclass(frozen=True)
class Sampler:
    """One chain: `warmup` transitions that tune it, then `draws * thin` of which every `thin`-th is kept."""

    method: Method
    warmup: int
    draws: int
    thin: int = 1
    step_size: float = 0.01  # where dual averaging starts
    target_acceptance: float = 0.8
    steps: int = 100  # hmc, hamiltorch: leapfrog steps a trajectory
    jitter: float = 0.0  # hmc: each trajectory's step is scaled by a uniform draw from 1 ± jitter
    adapt_mass: bool = False  # hmc: tune a diagonal mass too, as nuts always does
    max_depth: int = 10  # nuts: a trajectory has fewer than 2**max_depth steps


@dataclass(frozen=True)
class Until:
    """Run a chain past its `draws * thin` transitions, until it has mixed or its budget is spent."""

    ess: float  # wanted of the log density and of every prediction at `x`; keep it well below `draws`
    gradients: int  # warm-up included
    x: NDArray[np.floating]  # (rows, inputs); a few dozen rows are enough


@dataclass(frozen=True)
class LinearPrior:
    """weights = mean + factor z with z ~ N(0, I), in place of a model's `prior_scales`."""

    mean: NDArray[np.floating]  # (weights,)
    factor: NDArray[np.floating]  # (weights, rank), or (weights,) for a diagonal one

    def weights(self, z: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., rank) -> (..., weights)."""
        return self.mean + (z * self.factor if self.factor.ndim == 1 else z @ self.factor.T)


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


@dataclass(frozen=True)
class Trace:
    """A finished chain."""

    draws: NDArray[np.floating]  # (draws, dimensions); float32 for a network
    log_density: NDArray[np.float64]  # (draws,)
    statistics: Statistics
    seconds: float  # CPU time without compiling: the one field that differs between runs
