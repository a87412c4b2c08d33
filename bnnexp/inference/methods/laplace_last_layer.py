"""Laplace's method for the last layer alone, with all earlier ones at the mode (Kristiadi et al., 2020)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.methods import laplace
from bnnexp.inference.mode_search import ModeSearch
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import drawn
from bnnexp.inference.settings import Budget
from bnnexp.numerics.last_layer import ends_linearly, last_layer_of
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Unit

NOISE = laplace.NOISE
MAX_WEIGHTS = 10_000  # of the last layer, whose curvature is a dense matrix


def obstacle(target: Target) -> str:
    network = target.model.network
    if target.model.prior.factor is not None:
        return "cannot part the last layer from the others under a saved prior"
    if network.layer_sizes[-1] > MAX_WEIGHTS:
        return (
            f"takes a last layer of at most {MAX_WEIGHTS:,} weights, and this has {network.layer_sizes[-1]:,}"
        )
    return (
        "" if ends_linearly(network, target.x) else "needs a Linear layer with biases as the network's last"
    )


def _fit(params: tuple[ModeSearch, int]) -> dict[str, Any]:
    rounds, seed = params
    model, found = rounds.target.model, laplace.best_mode(rounds, seed)
    mode = found.arrays["mean"]
    last = last_layer_of(rounds.target, mode)
    earlier, own = np.split(mode, [model.size - last.size])
    left = laplace.draws_around(last, own, seed)

    def draw(count: int) -> NDArray[np.float32]:
        nonlocal left
        taken, left = np.split(left, [count])
        return np.hstack([np.broadcast_to(earlier, (count, len(earlier))), taken])

    # The curvature costs about as much as a gradient of the last layer for each of its weights and outputs.
    gradients = found.diagnostics["gradients"] + last.size**2 * model.network.outputs // model.size
    arrays = drawn(model, draw, rounds.training.regions)
    return Posterior(model, arrays, {**found.diagnostics, "gradients": gradients}, found.reason).saved()


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    rounds = ModeSearch(target, budget.training)
    cost = laplace.cost(rounds, target.model.network.layer_sizes[-1])
    return Unit(_fit, (rounds, seed), f"laplace_last_layer {target.label}", **cost._asdict())
