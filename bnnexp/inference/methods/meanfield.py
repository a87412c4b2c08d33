"""Variational inference with a diagonal covariance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start, Trained
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Family
from bnnexp.numerics.variational.trainer import train
from bnnexp.runner.unit import Unit

START_SD = 1e-2


class MeanField(Rounds):
    covariance = "meanfield"

    def first_rate(self) -> float:
        return self.training.meanfield_rate

    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return rng.standard_normal((count, len(fit.mean)), dtype=np.float32) * fit.scales

    def posterior(self, restarts: list[Trained], earlier: Mapping[str, float]) -> Posterior:
        """With each restart's means and standard deviations, from which other families start."""
        found, finite = (
            super().posterior(restarts, earlier),
            [own for own in restarts if math.isfinite(own.elbo)],
        )
        ends = np.array([(own.mean, own.scales) for own in finite or restarts])
        return replace(found, arrays={**found.arrays, "restarts": ends})

    def fitted_means(self, seeds: Sequence[int], steps: int) -> NDArray[np.float32]:
        """Random means after about so many steps on the likelihood alone, (fits, size)."""
        first = self.schedule(0)
        schedule = replace(first, epochs=0, mean_epochs=steps * first.epochs // self.first_steps)
        return train(self.target, Family(self.covariance), schedule, seeds, device=self.training.device).means


def fit_each(
    target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior] = ()
) -> list[Posterior]:
    rounds, count = MeanField(target, budget.training), budget.training.restarts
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
    cost = MeanField(target, budget.training).cost_of_best()
    return Unit(_fit, (target, budget.training, seed), f"meanfield {target.label}", **cost._asdict())
