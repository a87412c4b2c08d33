"""Variational inference with a diagonal plus low-rank covariance, from where mean-field's restarts ended."""

from typing import Any

import numpy as np

from bnnexp.inference.methods import meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model import Problem
from bnnexp.runner.unit import Arrays, Unit

RANK = 10


def _fit(params: tuple[Rounds, int], diagonal: Arrays) -> dict[str, Any]:
    rounds, seed = params
    model, (means, sds) = rounds.problem.model, diagonal["restarts"].swapaxes(0, 1)
    scales = np.pad(sds[..., None], [(0, 0), (0, 0), (0, min(RANK, model.size))])
    return rounds.fit_after(Posterior.load(model, diagonal), Start(means, scales), seed).saved()


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    rounds, needs = Rounds(problem, "low_rank", effort.training), (meanfield.unit(problem, effort, seed),)
    label = f"low_rank depth={problem.model.architecture.depth}"
    return Unit(_fit, (rounds, seed), label, *rounds.cost_of_best(), needs)
