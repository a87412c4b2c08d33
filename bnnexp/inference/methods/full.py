"""Variational inference with a full covariance, from mean-field's restarts and from fitted means."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.from_meanfield import FromMeanField
from bnnexp.inference.methods.meanfield import MeanField
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Trained, best_of
from bnnexp.numerics.model.network import LARGE_ABOVE
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Cost

# Beyond so many coordinates the factor is most of a step's cost, and a batch of them only fills memory.
WIDE = 100


class FullCovariance(FromMeanField):
    covariance, first_round, rate = "full", 1000, 0.1

    @property
    def factor_size(self) -> int:
        return self.target.size**2

    def samples(self, batch: int) -> int:
        return 16

    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return rng.standard_normal((count, len(fit.mean)), dtype=np.float32) @ fit.scales.T

    def sd(self, fit: Trained) -> NDArray[np.float32]:
        return np.linalg.norm(fit.scales, axis=1)

    def _from_fitted_means(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        """Units that mean-field has switched off seldom come back, though this family could use them.

        This start climbs slowly, so it is compared with the others only at its end.
        """
        diagonal, own = MeanField(self.target, self.training), [seed_from(seed, "fitted") for seed in seeds]
        earlier = [
            {"gradients": diagonal.fitting_steps, "elbo": fit.diagnostics["elbo"]} for fit in diagonals
        ]
        return self.fit_from([[seed] for seed in own], diagonal.fitted_means(own), earlier)

    @property
    def _has_two_starts(self) -> bool:
        return self.training.restarts > 1 and not self.target.model.network.linear

    def fit_after(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        if len(seeds) > 1 and self.target.size > WIDE:
            return [
                self.of_fits(np.array([n])).fit_after([seeds[n]], [diagonals[n]])[0]
                for n in range(len(seeds))
            ]
        fits = super().fit_after(seeds, diagonals)
        return (
            list(map(best_of, fits, self._from_fitted_means(seeds, diagonals)))
            if self._has_two_starts
            else fits
        )

    def cost_of_best(self) -> Cost:
        best, one = super().cost_of_best(), self.cost(1)
        return (
            Cost(best.seconds + one.seconds, best.memory, best.usual + one.usual)
            if self._has_two_starts
            else best
        )


def obstacle(target: Target) -> str:
    network = target.model.network
    return f"takes at most {LARGE_ABOVE:,} weights, and the network has {network.size:,}" * network.large


ROUNDS, fit_each, unit = FullCovariance, FullCovariance.fit_each, FullCovariance.unit
