"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from collections.abc import Sequence

import numpy as np

from bnnexp.inference.from_meanfield import FromMeanField
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import DRAWS, Offsets, Trained

# Beyond so many coordinates the factor is most of a step's cost, and a batch of them only fills memory.
WIDE = 100


class FullCovariance(FromMeanField):
    covariance, first_round, rate = "full", 1000, 0.1

    @property
    def factor_size(self) -> int:
        return self.target.size**2

    def samples(self, batch: int) -> int:
        return 16

    def offsets(self, fit: Trained, rng: np.random.Generator) -> Offsets:
        noise = rng.standard_normal((DRAWS, len(fit.mean)), dtype=np.float32)
        return Offsets(noise @ fit.scales.T, np.linalg.norm(fit.scales, axis=1))

    def fit_after(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        if len(seeds) == 1 or self.target.size <= WIDE:
            return super().fit_after(seeds, diagonals)
        return [
            self.of_fits(np.array([n])).fit_after([seeds[n]], [diagonals[n]])[0] for n in range(len(seeds))
        ]


fit_each, unit = FullCovariance.fit_each, FullCovariance.unit
