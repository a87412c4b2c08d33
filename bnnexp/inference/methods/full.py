"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from typing import Any

from bnnexp.inference.methods import meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model import Problem
from bnnexp.runner.unit import Arrays, Unit


def _fit(params: tuple[Rounds, int], diagonal: Arrays) -> dict[str, Any]:
    rounds, seed = params
    start = Start(diagonal["restarts"][:, 0], diagonal["restarts"][:, 1])
    return rounds.fit_after(Posterior.load(rounds.problem.model, diagonal), start, seed).saved()


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    rounds, needs = Rounds(problem, "full", effort.training), (meanfield.unit(problem, effort, seed),)
    label = f"full depth={problem.model.architecture.depth}"
    return Unit(_fit, (rounds, seed), label, *rounds.cost_of_best(), needs)
