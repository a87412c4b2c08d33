"""Several chains that take each gradient together, so that they share torch's cost of a call.

Each runs its ordinary code as a coroutine, which waits wherever it evaluates its density.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from greenlet import getcurrent, greenlet

from bnnexp.numerics.kernel.vectors import Vector
from bnnexp.numerics.target import Target

T = TypeVar("T")
PlainDensity = Callable[[Vector, Vector], float]
# Chains × rows × a network's footprint. Beyond this arithmetic takes the time, and chains are better shared
# among workers.
BATCH_PRODUCTS, MOST_CHAINS = 2**22, 8


def chains_together(target: Target) -> int:
    """How many are worth advancing as one batch."""
    network = target.model.network
    if target.compiled or not getattr(network, "batches", True):
        return 1
    return int(np.clip(BATCH_PRODUCTS // (network.footprint * (target.rows + 1)), 1, MOST_CHAINS))


def in_lockstep(target: Target, runs: Sequence[Callable[[PlainDensity], T]]) -> list[T]:
    """Each run's result. It is given the target's density, which it may evaluate as often as it likes."""
    density = target.torch_density()
    positions, results, caller = np.zeros((len(runs), target.size)), dict[int, T](), getcurrent()

    def evaluate(index: int, position: Vector, gradient: Vector) -> float:
        positions[index] = position
        values, gradients = caller.switch()
        gradient[:] = gradients[index]
        return values[index]

    def whole(index: int) -> None:
        results[index] = runs[index](partial(evaluate, index))

    waiting = [greenlet(partial(whole, index)) for index in range(len(runs))]
    for run in waiting:
        run.switch()
    # One that has ended keeps its last position, since a batch of another size would be recorded anew.
    while waiting := [run for run in waiting if not run.dead]:
        values, gradients = density.evaluate(torch.from_numpy(positions))
        found = values.tolist(), gradients.numpy()
        for run in waiting:
            run.switch(found)
    return [results[index] for index in range(len(runs))]
