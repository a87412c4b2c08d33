"""The variational families that start from mean-field's restarts, since from random means they end lower."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bnnexp.inference.methods import meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.inference.settings import Budget
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Covariance
from bnnexp.runner.unit import Arrays, Unit

RANK = 10
# Beyond so many coordinates a full factor is most of a step's cost, and a batch of them only fills memory.
WIDE = 100


def _fit_after(rounds: Rounds, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
    restarts = [diagonal.arrays["restarts"] for diagonal in diagonals]
    means, scales = np.concatenate(restarts).swapaxes(0, 1)
    if rounds.covariance == "low_rank":
        scales = np.pad(scales[..., None], [(0, 0), (0, 0), (0, min(RANK, rounds.target.size))])
    own = [
        [seed_from(seed, rounds.covariance, n) for n in range(len(each))]
        for seed, each in zip(seeds, restarts, strict=True)
    ]
    return rounds.fit(own, Start(means, scales), [diagonal.diagnostics for diagonal in diagonals])


def fit_each(
    covariance: Covariance, target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior]
) -> list[Posterior]:
    rounds = Rounds(target, covariance, budget.training)
    starts = starts or meanfield.fit_each(target, budget, seeds)
    if covariance != "full" or target.size <= WIDE:
        return _fit_after(rounds, seeds, starts)
    return [_fit_after(rounds.of_fits(np.array([n])), [seeds[n]], [starts[n]])[0] for n in range(len(seeds))]


def _fit(params: tuple[Rounds, int], diagonal: Arrays) -> dict[str, Any]:
    rounds, seed = params
    return _fit_after(rounds, [seed], [Posterior.load(rounds.target.model, diagonal)])[0].saved()


def unit(covariance: Covariance, target: Target, budget: Budget, seed: int) -> Unit:
    rounds, needs = Rounds(target, covariance, budget.training), (meanfield.unit(target, budget, seed),)
    return Unit(_fit, (rounds, seed), f"{covariance} {target.label}", *rounds.cost_of_best(), needs)
