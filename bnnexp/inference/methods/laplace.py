"""Laplace's method with Gauss-Newton curvature and linearised predictions (Immer et al., 2021)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.mode_search import ModeSearch, modes
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import DRAWS
from bnnexp.inference.settings import Budget
from bnnexp.numerics.gauss_newton import jacobian, linearised_draws
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Unit

NOISE = None  # a mode would shrink a noise for each row to nothing


class Linearised(Posterior):
    """Draws go through the network linearised at `arrays["mode"]`; through the real one they underfit."""

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        network, mode = self.model.network, self.arrays["mode"]
        at_mode, derivatives = jacobian(network, mode, x)
        flat = derivatives.reshape(-1, network.size)
        offsets = self.arrays["draws"][:, : network.size] @ flat.T - flat @ mode
        return at_mode + offsets.reshape(-1, *at_mode.shape)


POSTERIOR = Linearised


def _fit(params: tuple[ModeSearch, int]) -> dict[str, Any]:
    rounds, seed = params
    model, seeds = rounds.target.model, [seed_from(seed, "mode", n) for n in range(rounds.training.restarts)]
    [found] = modes(rounds, [seeds])
    position = found.arrays["mean"].astype(np.float64)
    mode = model.weights(position)
    draws = np.full((DRAWS, len(mode)), np.nan)
    if np.isfinite(mode).all():
        draws = linearised_draws(
            rounds.target, position, DRAWS, np.random.default_rng(seed_from(seed, "laplace"))
        )
    # The curvature costs about as much as a gradient for each weight and output.
    gradients = found.diagnostics["gradients"] + model.network.size * model.network.outputs
    arrays = {"draws": draws.astype(np.float32), "mode": mode[: model.network.size]}
    return Linearised(model, arrays, {**found.diagnostics, "gradients": gradients}, found.reason).saved()


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    rounds, size = ModeSearch(target, budget.training), target.size
    seconds, memory = rounds.cost_of_best()
    seconds += 1e-10 * size**2 * (target.rows * target.model.network.outputs + DRAWS + 10 * size)
    return Unit(_fit, (rounds, seed), f"laplace {target.label}", seconds, memory + 40 * size * (size + DRAWS))
