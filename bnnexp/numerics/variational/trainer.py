"""Stochastic ascent of the ELBO by reparameterised gradients (Blundell et al., 2015), with the KL exact."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bnnexp.numerics.adam import Adam
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.cholesky import CholeskyGaussians
from bnnexp.numerics.variational.fit import Fit, Gaussians
from bnnexp.numerics.variational.low_rank import LowRankGaussians
from bnnexp.numerics.variational.natural import FullGaussians
from bnnexp.numerics.variational.points import PointMasses
from bnnexp.numerics.variational.schedule import Family, Schedule


def initial_mean(model: Model, generator: torch.Generator) -> Tensor:
    """The network's own start; under a factored prior, that prior's mean."""
    mean = as_tensor(model.prior_moments()[0])
    if model.prior.factor is None:
        mean[: model.network.size] = model.network.initial_weights(generator)
    return mean


def _gaussians(model: Model, family: Family, schedule: Schedule, means: Tensor, scales: Tensor) -> Gaussians:
    match family.covariance:
        case "point":
            return PointMasses(model, schedule, means)
        case "meanfield" | "layerwise":
            return CholeskyGaussians(model, family, schedule, means, scales)
        case "low_rank":
            return LowRankGaussians(model, schedule, means, scales)
        case "full":
            return FullGaussians(model, means, scales)


def _fit_means(means: Tensor, schedule: Schedule, batches: Batches) -> None:
    adam = Adam([means], schedule.amsgrad, schedule.beta2)
    for _ in batches.passes(schedule.mean_epochs * schedule.passes, schedule.batch):
        _, scores, rows = batches.log_likelihood(means[:, None])
        adam.step([scores[:, 0] / -rows], schedule.rate)


def _epoch(gaussians: Gaussians, schedule: Schedule, batches: Batches, rate: float) -> Tensor:
    """The ELBO of each fit: the log-likelihood seen on the way, less the KL at the end."""
    # Added as they come: small arrays that outlived their steps would pin the heap between the large ones.
    steps = (gaussians.step(batches, rate) for _ in batches.passes(schedule.passes, schedule.batch))
    total = reduce(Tensor.add_, steps, next(steps).double())
    return total.sum(1) / schedule.passes / schedule.samples - gaussians.kl()


def train(
    target: Target,
    family: Family,
    schedule: Schedule,
    seeds: Sequence[int],
    *,
    means: ArrayLike | None = None,
    scales: ArrayLike = 1e-2,
    device: str = "cpu",
) -> Fit:
    """One fit for each seed, which is, up to rounding, what that seed gives when trained alone.

    They start from `means`, (size,) or (fits, size), or else from `initial_mean`; and from `scales`, which
    are one standard deviation for all, or as in `Fit.scales`.
    """
    model, count = target.model, len(seeds)
    if target.temperature != 1:
        raise ValueError("variational inference needs a temperature of 1")
    batches = Batches(target, seeds, schedule.samples, device)
    if means is None:
        means = np.stack([initial_mean(model, torch.Generator().manual_seed(seed)) for seed in seeds])
    first_means = as_tensor(np.broadcast_to(means, (count, model.size)), device).clone()
    first_scales = as_tensor(np.full(first_means.shape, scales) if np.ndim(scales) == 0 else np.array(scales))
    with torch.inference_mode():
        _fit_means(first_means, schedule, batches)
    final = _gaussians(model, family, schedule, first_means.to("cpu", copy=True), first_scales.clone())
    gaussians = _gaussians(model, family, schedule, first_means, first_scales.to(device))

    trace, running = np.full((count, schedule.epochs), np.nan), np.arange(count)
    epochs, best_epoch = np.zeros((2, count), dtype=np.int64)
    best, failed = np.full(count, -np.inf), np.zeros(count, dtype=bool)
    with torch.inference_mode():
        for epoch in range(schedule.epochs):
            elbo = _epoch(gaussians, schedule, batches, schedule.rate_at(epoch)).cpu().numpy()
            trace[running, epoch], epochs[running], failed[running] = elbo, epoch + 1, ~np.isfinite(elbo)
            improved = elbo > best[running]
            best[running[improved]], best_epoch[running[improved]] = elbo[improved], epoch
            stale = epoch - best_epoch[running] >= (schedule.patience or math.inf)
            done = failed[running] | stale | (epoch + 1 == schedule.epochs)
            if done.any():
                for kept, parameter in zip(final.parameters, gaussians.parameters, strict=True):
                    kept[running[done]] = parameter[torch.from_numpy(done)].cpu()
                running, members = running[~done], np.flatnonzero(~done)
                if not len(running):
                    break
                gaussians.keep(torch.from_numpy(members))
                batches.keep(members)

    for parameter in final.parameters:
        parameter[torch.from_numpy(failed)] = math.nan
    return Fit(target, tuple(seeds), final, trace, epochs, failed)
