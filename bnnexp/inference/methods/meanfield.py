"""Variational inference with a diagonal covariance."""

from typing import Any

from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Unit

START_SD = 1e-2


def _fit(params: tuple[Rounds, int]) -> dict[str, Any]:
    rounds, seed = params
    seeds = [seed_from(seed, "meanfield", restart) for restart in range(rounds.training.restarts)]
    means, steps = rounds.fitted_means(seeds, 0), rounds.first_steps // 5
    # From random means the prior can switch units off before they have learnt anything.
    if seeds[1::2]:
        means[1::2] = rounds.fitted_means(seeds[1::2], steps)
    return rounds.fit_best(seeds, Start(means, START_SD), spent=steps * len(seeds[1::2])).saved()


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    rounds = Rounds(problem, "meanfield", effort.training)
    label = f"meanfield depth={problem.model.architecture.depth}"
    return Unit(_fit, (rounds, seed), label, *rounds.cost_of_best())
