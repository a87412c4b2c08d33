"""Variational inference with a diagonal covariance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Unit

START_SD = 1e-2


def fit_each(
    target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior] = ()
) -> list[Posterior]:
    rounds, count = Rounds(target, "meanfield", budget.training), budget.training.restarts
    restarts = [[seed_from(seed, "meanfield", restart) for restart in range(count)] for seed in seeds]
    every, (owners, numbers) = np.ravel(restarts), np.indices((len(seeds), count)).reshape(2, -1)
    means, steps = rounds.of_fits(owners).fitted_means(every.tolist(), 0), rounds.first_steps // 5
    # From random means the prior can switch units off before they have learnt anything.
    if (odd := numbers % 2 == 1).any():
        means[odd] = rounds.of_fits(owners[odd]).fitted_means(every[odd].tolist(), steps)
    return rounds.fit(restarts, Start(means, START_SD), [{"gradients": steps * (count // 2)}] * len(seeds))


def _fit(params: tuple[Target, Training, int]) -> dict[str, Any]:
    target, training, seed = params
    return fit_each(target, Budget(training=training), [seed])[0].saved()


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    cost = Rounds(target, "meanfield", budget.training).cost_of_best()
    return Unit(_fit, (target, budget.training, seed), f"meanfield {target.label}", *cost)
