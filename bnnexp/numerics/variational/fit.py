"""A batch of fitted Gaussians, and what can be asked of it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational.cholesky import CholeskyGaussians
from bnnexp.numerics.variational.likelihood import log_likelihood
from bnnexp.numerics.variational.natural import FullGaussians

# Activations that one pass over many sampled networks may hold.
CHUNK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything is on the CPU, and its first axis runs over `seeds`. A failed fit's numbers are NaN."""

    problem: Problem
    seeds: tuple[int, ...]
    gaussians: CholeskyGaussians | FullGaussians
    trace: NDArray[np.float64]  # (fits, epochs): the training ELBO in nats; NaN once a fit has stopped
    epochs: NDArray[np.int64]  # on the ELBO, until each fit stopped
    failed: NDArray[np.bool_]  # its loss or parameters ceased to be finite

    @property
    def means(self) -> NDArray[np.float32]:
        """(fits, size)."""
        return self.gaussians.parameters[0].numpy()

    @property
    def scales(self) -> NDArray[np.float32]:
        """Mean-field's standard deviations (fits, size), or full covariance's factors (fits, size, size)."""
        return self.gaussians.scales().numpy()

    @property
    def kl(self) -> NDArray[np.float64]:
        """KL(q ‖ prior) in nats, (fits,)."""
        return self.gaussians.kl().double().numpy()

    def sample(self, count: int, seed: int) -> NDArray[np.floating]:
        """Draws of the weights and any log noise, (fits, count, ...); each fit has its own stream."""
        model = self.problem.model
        generators = (torch.Generator().manual_seed(seed_from(own, seed)) for own in self.seeds)
        noise = torch.stack([torch.randn(count, model.size, generator=g) for g in generators])
        return model.weights(self.gaussians.draw(noise).numpy())

    def elbo(self, count: int, seed: int) -> NDArray[np.float64]:
        """In nats, from `count` draws: (fits,)."""
        model = self.problem.model
        chunk = max(1, CHUNK_VALUES // (self.problem.rows * max(model.architecture.sizes)))
        totals = np.zeros(len(self.seeds))
        for index, draws in enumerate(self.sample(count, seed)):
            own = self.problem.of_fits(index)
            for weights in torch.from_numpy(draws).split(chunk):
                totals[index] += log_likelihood(model, weights, own.x, own.y).sum(dtype=torch.float64).item()
        return totals / count - self.kl
