"""Laplace's method with Gauss-Newton curvature and linearised predictions (Immer et al., 2021)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import DRAWS, Rounds, Start
from bnnexp.inference.settings import Effort
from bnnexp.numerics.gauss_newton import jacobian, linearised_draws
from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Unit


class Linearised(Posterior):
    """Draws go through the network linearised at `arrays["mode"]`; through the real one they underfit."""

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        architecture, mode = self.model.architecture, self.arrays["mode"]
        at_mode, derivatives = jacobian(architecture, mode, x)
        flat = derivatives.reshape(-1, architecture.size)
        offsets = self.arrays["draws"][:, : architecture.size] @ flat.T - flat @ mode
        return at_mode + offsets.reshape(-1, *at_mode.shape)


POSTERIOR = Linearised


def _fit(params: tuple[Rounds, int]) -> dict[str, Any]:
    rounds, seed = params
    model, seeds = rounds.problem.model, [seed_from(seed, "mode", n) for n in range(rounds.training.restarts)]
    found = rounds.fit_best(seeds, Start(None, 0.0))
    mode = found.arrays["mean"][: model.architecture.size].astype(np.float64)
    draws = np.full((DRAWS, model.size), np.nan)
    if np.isfinite(mode).all():
        draws = linearised_draws(
            rounds.problem, mode, DRAWS, np.random.default_rng(seed_from(seed, "laplace"))
        )
    # The curvature costs about as much as a gradient for each weight and output.
    gradients = found.diagnostics["gradients"] + len(mode) * model.architecture.sizes[-1]
    diagnostics = {**found.diagnostics, "gradients": gradients}
    return Linearised(
        model, {"draws": draws.astype(np.float32), "mode": mode}, diagnostics, found.reason
    ).saved()


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    rounds, architecture = Rounds(problem, "point", effort.training), problem.model.architecture
    (seconds, memory), size = rounds.cost_of_best(), architecture.size
    seconds += 1e-10 * size**2 * (problem.rows * architecture.sizes[-1] + DRAWS + 10 * size)
    memory += 40 * size * (size + DRAWS)
    return Unit(_fit, (rounds, seed), f"laplace depth={architecture.depth}", seconds, memory)
