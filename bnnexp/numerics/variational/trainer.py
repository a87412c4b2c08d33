"""Stochastic ascent of the ELBO by reparameterised gradients (Blundell et al., 2015), with the KL exact."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.adam import Adam, cosine_decay
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.family import Family, Gaussians
from bnnexp.numerics.variational.fit import Fit
from bnnexp.numerics.variational.problem import Likelihood, Problem, as_tensor


@dataclass(frozen=True)
class Schedule:
    """The loss is the negative ELBO over the number of rows. The trace and stopping look once an epoch."""

    epochs: int  # on the ELBO, at most
    rate: float = 1e-3
    final_rate: float | None = None  # reached by cosine decay; None keeps the rate
    batch: int | None = None  # rows a step; None takes them all
    passes: int = 1  # over the data in an epoch
    samples: int = 1  # of the weights, a step
    patience: int | None = None  # a fit stops after this many epochs without a new best training ELBO
    mean_epochs: int = (
        0  # beforehand, on the likelihood of the means alone and with an optimiser of their own
    )
    amsgrad: bool = False
    beta2: float = 0.999
    # The rate of a factor's off-diagonal entries, as a share. Adam shakes every entry alike, which costs the
    # ELBO in proportion to their number: lower this for hundreds of weights.
    correlation_rate: float = 1.0

    def rate_at(self, epoch: int) -> float:
        if self.final_rate is None:
            return self.rate
        return cosine_decay(self.rate, self.final_rate, epoch / self.epochs)


class _Ascent:
    """The fits that are still running."""

    def __init__(
        self, problem: Problem, family: Family, schedule: Schedule, batches: Batches, means: Tensor
    ) -> None:
        self.schedule, self.batches = schedule, batches
        self.likelihood = Likelihood(problem, means.device)
        self.gaussians = Gaussians(problem, family, means.device)
        self.adam = Adam(self.gaussians.start(means), schedule.amsgrad, schedule.beta2)

    def fit_means(self) -> None:
        schedule, means = self.schedule, self.adam.parameters[0]
        adam = Adam([means], schedule.amsgrad, schedule.beta2)
        for _ in range(schedule.mean_epochs * schedule.passes):
            for x, targets in self.batches.one_pass(schedule.batch, 1):
                adam.step([self.likelihood(means, x, targets)[1] / -x.shape[-1]], schedule.rate)

    def epoch(self, rate: float) -> NDArray[np.float64]:
        """The ELBO of each fit: the log-likelihood seen on the way, less the KL at the end."""
        schedule, parameters, samples = self.schedule, self.adam.parameters, self.schedule.samples
        rates = [rate, rate, rate * schedule.correlation_rate][: len(parameters)]
        total = parameters[0].new_zeros(len(parameters[0]) * samples, dtype=torch.float64)
        for _ in range(schedule.passes):
            for x, targets in self.batches.one_pass(schedule.batch, samples):
                z, pull_back = self.gaussians.reparameterize(parameters, self.batches.noise(samples))
                values, scores = self.likelihood(z.flatten(0, 1), x, targets)
                weights = 1 / (samples * x.shape[-1]), 1 / self.batches.rows
                self.adam.step(pull_back(scores.view_as(z), *weights), rates)
                total += values
        return (
            (total.view(-1, samples).mean(1) / schedule.passes - self.gaussians.kl(parameters)).cpu().numpy()
        )

    def keep(self, members: Tensor) -> None:
        self.adam.keep(members)
        self.batches.keep(members)


def train(
    problem: Problem,
    family: Family,
    schedule: Schedule,
    seeds: Sequence[int],
    *,
    means: NDArray[Any] | None = None,
    device: str = "cpu",
) -> Fit:
    """One fit for each seed, which is, up to rounding, what that seed gives when trained alone.

    `means`, (problem.size,) or (fits, problem.size), replaces `Problem.initial_mean`.
    """
    count = len(seeds)
    trace = np.full((count, schedule.epochs), np.nan)
    epochs, best_epoch = np.zeros((2, count), dtype=np.int64)
    best, failed = np.full(count, -np.inf), np.zeros(count, dtype=bool)
    running = np.arange(count)
    batches = Batches(problem, seeds, device)
    if means is None:
        start = torch.stack([problem.initial_mean(generator) for generator in batches.generators])
    else:
        start = as_tensor(means).expand(count, problem.size).clone(memory_format=torch.contiguous_format)
    ascent = _Ascent(problem, family, schedule, batches, start.to(device))
    with torch.inference_mode():
        ascent.fit_means()
    final = [parameter.to("cpu", copy=True) for parameter in ascent.adam.parameters]

    with torch.inference_mode():
        for epoch in range(schedule.epochs):
            trace[running, epoch] = elbo = ascent.epoch(schedule.rate_at(epoch))
            epochs[running], failed[running] = epoch + 1, ~np.isfinite(elbo)
            improved = elbo > best[running]
            best[running[improved]], best_epoch[running[improved]] = elbo[improved], epoch
            stale = epoch - best_epoch[running] >= (schedule.patience or math.inf)
            done = failed[running] | stale | (epoch + 1 == schedule.epochs)
            if done.any():
                for kept, parameter in zip(final, ascent.adam.parameters, strict=True):
                    kept[running[done]] = parameter[torch.from_numpy(done)].cpu()
                running = running[~done]
                if not len(running):
                    break
                ascent.keep(torch.from_numpy(np.flatnonzero(~done)))

    for parameter in final:
        parameter[torch.from_numpy(failed)] = math.nan
    return Fit(problem, family, tuple(seeds), final, trace, epochs, failed)
