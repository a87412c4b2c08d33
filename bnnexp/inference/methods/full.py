"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.from_meanfield import FromMeanField
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Trained
from bnnexp.numerics.model.network import LARGE_ABOVE
from bnnexp.numerics.target import Target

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

    def fit_after(self, seeds: Sequence[int], diagonals: Sequence[Posterior]) -> list[Posterior]:
        if len(seeds) == 1 or self.target.size <= WIDE:
            return super().fit_after(seeds, diagonals)
        return [
            self.of_fits(np.array([n])).fit_after([seeds[n]], [diagonals[n]])[0] for n in range(len(seeds))
        ]


def obstacle(target: Target) -> str:
    network = target.model.network
    return f"takes at most {LARGE_ABOVE:,} weights, and the network has {network.size:,}" * network.large


fit_each, unit = FullCovariance.fit_each, FullCovariance.unit
