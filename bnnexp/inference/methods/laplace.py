"""Laplace's method with Gauss-Newton curvature and linearised predictions (Immer et al., 2021)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.methods import full
from bnnexp.inference.mode_search import ModeSearch, modes
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import DRAWS
from bnnexp.inference.settings import Budget
from bnnexp.numerics.gauss_newton import jacobian, linearised_draws
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Cost, Unit

NOISE = None  # a mode would shrink a noise for each row to nothing
STAND_IN = "laplace_last_layer"
obstacle = full.obstacle  # its curvature is a dense matrix too


class Linearised(Posterior):
    """Draws go through the network linearised at `arrays["mode"]`; through the real one they underfit."""

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        network, mode = self.model.network, self.arrays["mode"]
        at_mode, derivatives = jacobian(network, mode, x)
        flat = derivatives.reshape(-1, network.size)
        offsets = self.arrays["draws"][:, : network.size] @ flat.T - flat @ mode
        return at_mode + offsets.reshape(-1, *at_mode.shape)


POSTERIOR = Linearised


def best_mode(rounds: ModeSearch, seed: int) -> Posterior:
    return modes(rounds, [[seed_from(seed, "mode", n) for n in range(rounds.training.restarts)]])[0]


def draws_around(target: Target, position: NDArray[np.floating], seed: int) -> NDArray[np.float32]:
    """Not finite if the mode is not."""
    position, rng = position.astype(np.float64), np.random.default_rng(seed_from(seed, "laplace"))
    if not np.isfinite(mode := target.model.weights(position)).all():
        return np.full((DRAWS, len(mode)), np.nan, np.float32)
    return linearised_draws(target, position, DRAWS, rng).astype(np.float32)


def _fit(params: tuple[ModeSearch, int]) -> dict[str, Any]:
    rounds, seed = params
    model, found = rounds.target.model, best_mode(rounds, seed)
    mode = model.weights(found.arrays["mean"].astype(np.float64))[: model.network.size]
    arrays = {"draws": draws_around(rounds.target, found.arrays["mean"], seed), "mode": mode}
    # The curvature costs about as much as a gradient for each weight and output.
    gradients = found.diagnostics["gradients"] + model.network.size * model.network.outputs
    return Linearised(model, arrays, {**found.diagnostics, "gradients": gradients}, found.reason).saved()


def cost(rounds: ModeSearch, size: int) -> Cost:
    """Of the search, and of the curvature of so many weights."""
    target, search = rounds.target, rounds.cost_of_best()
    seconds = 3e-11 * size**2 * (target.rows * target.model.network.outputs + DRAWS + 10 * size)
    return Cost(search.seconds + seconds, search.memory + 40 * size * (size + DRAWS), search.usual + seconds)


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    rounds = ModeSearch(target, budget.training)
    return Unit(_fit, (rounds, seed), f"laplace {target.label}", **cost(rounds, target.size)._asdict())
