"""A batch of fitted Gaussians, and what can be asked of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.cholesky import CholeskyGaussians
from bnnexp.numerics.variational.low_rank import LowRankGaussians
from bnnexp.numerics.variational.natural import FullGaussians
from bnnexp.numerics.variational.points import PointMasses

Gaussians = PointMasses | CholeskyGaussians | LowRankGaussians | FullGaussians
BLOCK_VALUES = 2**20  # of a large network's draws, at a time


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything is on the CPU, and its first axis runs over `seeds`. A failed fit's numbers are NaN."""

    target: Target
    seeds: tuple[int, ...]
    gaussians: Gaussians
    trace: NDArray[np.float64]  # (fits, epochs): the training ELBO in nats; NaN once a fit has stopped
    epochs: NDArray[np.int64]  # on the ELBO, until each fit stopped
    failed: NDArray[np.bool_]  # its loss or parameters ceased to be finite

    @property
    def means(self) -> NDArray[np.float32]:
        """(fits, size)."""
        return self.gaussians.parameters[0].numpy()

    @property
    def scales(self) -> NDArray[np.float32]:
        """As the family's class takes them: for mean-field, standard deviations (fits, size)."""
        return self.gaussians.scales().numpy()

    @property
    def kl(self) -> NDArray[np.float64]:
        """KL(q ‖ the prior's Gaussian part) in nats, (fits,)."""
        return self.gaussians.kl().double().numpy()

    def _positions(self, count: int, seed: int, block: int) -> Iterator[Tensor]:
        generators = [np.random.default_rng(seed_from(own, seed)) for own in self.seeds]
        for start in range(0, count, block):
            noise = [normals(rng, min(block, count - start), self.gaussians.noise_size) for rng in generators]
            yield self.gaussians.draw(torch.from_numpy(np.stack(noise)))

    def sample(self, count: int, seed: int) -> NDArray[np.floating]:
        """As `Model.weights` gives them, (fits, count, ...); each fit has its own stream."""
        return self.target.model.weights(next(self._positions(count, seed, count)).numpy())

    def elbo(self, count: int, seed: int) -> NDArray[np.float64]:
        """In nats, from `count` draws: (fits,)."""
        block = max(1, BLOCK_VALUES // self.target.size) if self.target.model.network.large else count
        batches = Batches(self.target, self.seeds, count, "cpu")
        terms = [batches.sampled_terms(z)[0].numpy() for z in self._positions(count, seed, block)]
        return np.hstack(terms).mean(1) - self.kl
