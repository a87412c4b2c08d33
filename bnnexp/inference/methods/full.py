"""Variational inference with a full covariance, from mean-field's restarts and from fitted means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.inference.convergence import ELBO_NOISE
from bnnexp.inference.from_meanfield import FromMeanField
from bnnexp.inference.methods.meanfield import MeanField
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Start, Trained, best_of
from bnnexp.numerics.model.network import LARGE_ABOVE
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Cost

# Beyond so many coordinates the factor is most of a step's cost, and a batch of them only fills memory.
WIDE = 100
# Beyond so many, a narrow start takes too long to widen, and the usual rate may be too noisy.
VERY_WIDE = 200
TRIAL_STEPS = 250


class Dense(FromMeanField):
    covariance, first_round, rate = "full", 1000, 0.1

    @property
    def factor_size(self) -> int:
        return self.target.size**2

    def samples(self, batch: int) -> int:
        return 16

    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return rng.standard_normal((count, len(fit.mean)), dtype=np.float32) @ fit.scales.T


class Gentle(Dense):
    """For a factor whose noise, at the usual rate, costs more nats than its correlations gain."""

    first_round = 2000

    def first_rate(self) -> float:
        return self.rate * WIDE / self.target.size


class FullCovariance(Dense):
    @property
    def _starts_narrow_too(self) -> bool:
        return (
            self.training.restarts > 1
            and self.target.size <= VERY_WIDE
            and not self.target.model.network.linear
        )

    def _from_fitted_means(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        """Units that mean-field has switched off seldom come back, though this family could use them.

        This start climbs slowly, so it is compared with the others only at its end.
        """
        diagonal, own = MeanField(self.target, self.training), [seed_from(seed, "fitted") for seed in seeds]
        earlier = [
            {"gradients": diagonal.fitting_gradients, "elbo": fit.diagnostics["elbo"]} for fit in diagonals
        ]
        return self.fit_from([[seed] for seed in own], diagonal.fitted_means(own), earlier)

    def _after_a_trial(self, seed: int, diagonal: Posterior) -> Posterior:
        """If a few steps lower mean-field's ELBO, its best restart alone goes on, and gently."""
        trial = Dense(self.target, replace(self.training, steps=min(self.training.steps, 3 * TRIAL_STEPS)))
        best, before = diagonal.arrays["restarts"][:1], diagonal.diagnostics
        [tried] = trial.train_round(0, [seed_from(seed, "trial")], Start(*best.swapaxes(0, 1)))
        spent = {"gradients": before["gradients"] + trial.gradients(trial.first_steps)}
        diagonal = replace(diagonal, diagnostics={**before, **spent})
        if tried.elbo >= before["elbo"] - ELBO_NOISE:
            return super().fit_after([seed], [diagonal])[0]
        return Gentle(self.target, self.training).fit_after(
            [seed], [replace(diagonal, arrays={"restarts": best})]
        )[0]

    def fit_after(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        if len(seeds) > 1 and self.target.size > WIDE:
            return [
                self.of_fits(np.array([n])).fit_after([seeds[n]], [diagonals[n]])[0]
                for n in range(len(seeds))
            ]
        if self.target.size > VERY_WIDE:
            return [self._after_a_trial(seeds[0], diagonals[0])]
        fits = super().fit_after(seeds, diagonals)
        return (
            list(map(best_of, fits, self._from_fitted_means(seeds, diagonals)))
            if self._starts_narrow_too
            else fits
        )

    def fit_from(
        self, seeds: Sequence[Sequence[int]], points: ArrayLike, earlier: Sequence[Mapping[str, float]] = ()
    ) -> list[Posterior]:
        if self.target.size <= VERY_WIDE:
            return super().fit_from(seeds, points, earlier)
        diagonals = MeanField(self.target, self.training).fit_from(seeds, points, earlier)
        return self.fit_after([own[0] for own in seeds], diagonals)

    def cost_of_best(self) -> Cost:
        best, one = super().cost_of_best(), self.cost(1)
        return (
            Cost(best.seconds + one.seconds, best.memory, best.usual + one.usual)
            if self._starts_narrow_too
            else best
        )


def obstacle(target: Target) -> str:
    network = target.model.network
    return f"takes at most {LARGE_ABOVE:,} weights, and the network has {network.size:,}" * network.large


ROUNDS, fit_each, unit = FullCovariance, FullCovariance.fit_each, FullCovariance.unit
