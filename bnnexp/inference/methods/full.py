"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from typing import Any

from bnnexp.inference.methods import meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays, Unit, computed_here


def _fit(params: tuple[Rounds, int], diagonal: Arrays) -> dict[str, Any]:
    rounds, seed = params
    # From random means it ends far lower.
    start = Start(diagonal["restarts"][:, 0], diagonal["restarts"][:, 1])
    seeds = [seed_from(seed, "full", restart) for restart in range(len(diagonal["restarts"]))]
    elbo = Posterior.load(rounds.problem.model, diagonal).diagnostics["elbo"]
    return rounds.fit_best(seeds, start, elbo).saved()


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    rounds, needs = Rounds(problem, "full", effort.training), (meanfield.unit(problem, effort, seed),)
    label = f"full depth={problem.model.architecture.depth}"
    return Unit(
        _fit, (rounds, seed), label, rounds.cost(1)[0], rounds.cost(effort.training.restarts)[1], needs
    )


def fit(problem: Problem, effort: Effort, seed: int) -> Posterior:
    return Posterior.load(problem.model, computed_here()(unit(problem, effort, seed)))
