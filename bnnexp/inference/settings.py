"""How much work a method may do. A field has the name of any config key that sets it, for advice to name."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.distances import Floor
from bnnexp.inference.regions import Regions


@dataclass(frozen=True, eq=False)
class Sampling:
    """With an `ess`, chains go on past their `draws` until together they have it, or spend `gradients`."""

    chains: int
    warmup: int
    draws: int  # of each chain
    watched: NDArray[np.floating]  # (rows, inputs) at which predictions are watched for mixing
    ess: int = 0
    gradients: float = math.inf  # of each chain, warm-up included
    # Of a network with hidden layers. At a ReLU's kinks the energy error falls slowly with the step, so the
    # usual 0.8 is dear.
    acceptance: float = 0.7
    pooling: bool = True  # whether many short chains replace long ones that do not mix
    regions: Regions | None = None  # in which a large network's draws are reduced to predictions
    floors: tuple[Floor, ...] = ()  # that the chains must also meet in those regions before they stop


@dataclass(frozen=True)
class Training:
    steps: int  # at most, over all rounds
    restarts: int = 1
    device: str = "cpu"
    meanfield_rate: float = 2e-2  # Adam's, in the first round
    regions: Regions | None = None  # as in `Sampling`


NO_SAMPLING, NO_TRAINING = Sampling(0, 0, 0, np.empty(0)), Training(0)


@dataclass(frozen=True, eq=False)
class Budget:
    """A method reads the part that concerns it, so that a change to the other leaves it in the cache."""

    sampling: Sampling = NO_SAMPLING
    training: Training = NO_TRAINING
