"""A batch of fitted posteriors, and what can be asked of it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational.family import Family, Gaussians
from bnnexp.numerics.variational.problem import Likelihood, Problem, log_likelihood

# Activations that one pass over many sampled networks may hold.
CHUNK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything is on the CPU, and its first axis runs over `seeds`. A failed fit's numbers are NaN."""

    problem: Problem
    family: Family
    seeds: tuple[int, ...]
    parameters: list[Tensor]
    trace: NDArray[np.float64]  # (fits, epochs): the training ELBO in nats; NaN once a fit has stopped
    epochs: NDArray[np.int64]  # on the ELBO, until each fit stopped
    failed: NDArray[np.bool_]  # its loss or parameters ceased to be finite

    @property
    def _gaussians(self) -> Gaussians:
        return Gaussians(self.problem, self.family)

    @property
    def mean(self) -> Tensor:
        """(fits, problem.size)."""
        return self.parameters[0]

    @property
    def sd(self) -> Tensor:
        """Marginal standard deviations, (fits, problem.size)."""
        if self.family.covariance == "meanfield":
            return self._gaussians.diagonal(self.parameters).abs()
        return self.covariance.diagonal(dim1=1, dim2=2).sqrt()

    @property
    def covariance(self) -> Tensor:
        """(fits, problem.size, problem.size)."""
        centred = [torch.zeros_like(self.mean), *self.parameters[1:]]
        transposed, _ = self._gaussians.reparameterize(
            centred, torch.eye(self.problem.size).expand(len(self.seeds), -1, -1)
        )
        return transposed.mT @ transposed

    @property
    def kl(self) -> NDArray[np.float64]:
        """KL(q ‖ prior) in nats, (fits,)."""
        return self._gaussians.kl(self.parameters).double().numpy()

    def sample(self, count: int, seed: int) -> Tensor:
        """Draws of the model's weights, (fits, count, model.size); each fit has its own stream."""
        generators = (torch.Generator().manual_seed(seed_from(own, seed)) for own in self.seeds)
        noise = torch.stack([torch.randn(count, self.problem.size, generator=g) for g in generators])
        return Likelihood(self.problem).weights(self._gaussians.reparameterize(self.parameters, noise)[0])

    def expected_log_likelihood(self, count: int, seed: int) -> NDArray[np.float64]:
        """Of all training rows, in nats, from `count` draws: (fits,)."""
        model, x, y = self.problem.model, self.problem.x, self.problem.y
        chunk = max(1, CHUNK_VALUES // (self.problem.rows * max(model.architecture.sizes)))
        totals = np.zeros(len(self.seeds))
        for index, draws in enumerate(self.sample(count, seed)):
            data = (x, y) if y.ndim == 1 else (x[index], y[index])
            for weights in draws.split(chunk):
                totals[index] += log_likelihood(model, weights, *data).sum(dtype=torch.float64).item()
        return totals / count

    def elbo(self, count: int, seed: int) -> NDArray[np.float64]:
        """In nats, from `count` draws: (fits,)."""
        return self.expected_log_likelihood(count, seed) - self.kl

    def late_gain(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The mean ELBO of the last fifth of the epochs less that of the fifth before, and its error.

        Both are NaN for a fit that failed or ran under ten epochs.
        """
        gain, error = np.full((2, len(self.seeds)), np.nan)
        for index in np.flatnonzero((self.epochs >= 10) & ~self.failed):
            end = self.epochs[index]
            before, last = self.trace[index, end - 2 * (end // 5) : end].reshape(2, -1)
            gain[index] = last.mean() - before.mean()
            error[index] = np.sqrt((last.var(ddof=1) + before.var(ddof=1)) / len(last))
        return gain, error

    def converged(self, tolerance: float) -> NDArray[np.bool_]:
        """Whether `late_gain` is within `tolerance` nats of zero by two standard errors.

        A decaying rate flattens the trace too, so this cannot tell a slow climb from the top: also compare
        restarts.
        """
        gain, error = self.late_gain()
        return np.abs(gain) + 2 * error < tolerance
