"""Variational inference with a diagonal covariance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import START_SD, Rounds, Start, Trained
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.model.growing import can_grow, grown, with_one_layer
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Family
from bnnexp.numerics.variational.trainer import train
from bnnexp.runner.unit import Unit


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

    @property
    def fitting_steps(self) -> int:
        return self.first_steps // 5

    @property
    def fitting_gradients(self) -> int:
        """On all rows."""
        return round(self.fitting_steps / self.batches)

    def means_after(self, steps: int, seeds: Sequence[int]) -> NDArray[np.float32]:
        """Random means after about so many steps on the likelihood alone, (fits, size)."""
        first = self.schedule(0)
        schedule = replace(first, epochs=0, mean_epochs=steps * first.epochs // self.first_steps)
        return train(self.target, Family(self.covariance), schedule, seeds, device=self.training.device).means

    def fitted_means(self, seeds: Sequence[int]) -> NDArray[np.float32]:
        return self.means_after(self.fitting_steps, seeds)

    def grown_starts(self, seeds: Sequence[int]) -> NDArray[np.float32]:
        """Means and standard deviations (2, fits, size), from a first round with one hidden layer."""
        model = self.target.model
        shallow = replace(self, target=replace(self.target, model=with_one_layer(model)))
        fits = shallow.train_round(0, seeds, Start(shallow.fitted_means(seeds), START_SD))
        return np.stack([grown(model, fit.mean, fit.scales, START_SD) for fit in fits], axis=1)


def fit_each(
    target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior] = ()
) -> list[Posterior]:
    """Of every four restarts, the second and the fourth are fitted first, and the third may be grown."""
    rounds, count = MeanField(target, budget.training), budget.training.restarts
    restarts = [[seed_from(seed, "meanfield", restart) for restart in range(count)] for seed in seeds]
    every, (owners, numbers) = np.ravel(restarts), np.indices((len(seeds), count)).reshape(2, -1)
    means = rounds.of_fits(owners).means_after(0, every.tolist())
    sds, gradients = np.full_like(means, START_SD), rounds.fitting_gradients * (count // 2)
    # From random means the prior can switch units off before they have learnt anything.
    if (odd := numbers % 2 == 1).any():
        means[odd] = rounds.of_fits(owners[odd]).fitted_means(every[odd].tolist())
    if (third := numbers % 4 == 2).any() and can_grow(target.model):
        means[third], sds[third] = rounds.of_fits(owners[third]).grown_starts(every[third].tolist())
        gradients += int(third[:count].sum()) * (
            rounds.fitting_gradients + rounds.gradients(rounds.first_steps)
        )
    return rounds.fit(restarts, Start(means, sds), [{"gradients": gradients}] * len(seeds))


def _fit(params: tuple[Target, Training, int]) -> dict[str, Any]:
    target, training, seed = params
    return fit_each(target, Budget(training=training), [seed])[0].saved()


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    cost = MeanField(target, budget.training).cost_of_best()
    return Unit(_fit, (target, budget.training, seed), f"meanfield {target.label}", **cost._asdict())


ROUNDS = MeanField
