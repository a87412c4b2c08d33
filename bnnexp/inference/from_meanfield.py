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
from bnnexp.runner.unit import Arrays, Unit


class FromMeanField(Rounds):
    def fit_after(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        restarts = [diagonal.arrays["restarts"] for diagonal in diagonals]
        means, sds = np.concatenate(restarts).swapaxes(0, 1)
        own = [
            [seed_from(seed, self.covariance, n) for n in range(len(each))]
            for seed, each in zip(seeds, restarts, strict=True)
        ]
        start = Start(means, self.first_scales(sds))
        return self.fit(own, start, [diagonal.diagnostics for diagonal in diagonals])

    @classmethod
    def fit_each(
        cls, target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior] = ()
    ) -> list[Posterior]:
        starts = starts or meanfield.fit_each(target, budget, seeds)
        return cls(target, budget.training).fit_after(seeds, starts)

    @classmethod
    def unit(cls, target: Target, budget: Budget, seed: int) -> Unit:
        rounds, needs = cls(target, budget.training), (meanfield.unit(target, budget, seed),)
        cost = rounds.cost_of_best()._asdict()
        return Unit(_fit, (rounds, seed), f"{cls.covariance} {target.label}", needs=needs, **cost)


def _fit(params: tuple[FromMeanField, int], diagonal: Arrays) -> dict[str, Any]:
    rounds, seed = params
    return rounds.fit_after([seed], [Posterior.load(rounds.target.model, diagonal)])[0].saved()
