"""Mean-field VI from a start that already has the posterior's uncertainty in the gap.

If training gives that uncertainty up while the ELBO rises, the cause is the objective and not the optimiser.
The start is the construction of section 2.2 within the gap's own model: one bias is noisy, and the network
maps it to the quantiles of NUTS's band. It is fitted for the ELBO too, so that it pays no more than it must.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from bnnexp.comparison.assessment import Assessment
from bnnexp.experiments.in_between.gap import VariationalJob, saved_together
from bnnexp.inference.methods.meanfield import MeanField
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import DRAWS
from bnnexp.inference.rounds import ELBO_DRAWS, Start
from bnnexp.numerics.adam import Adam, cosine_decay
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.schedule import Family, Schedule
from bnnexp.numerics.variational.trainer import train
from bnnexp.runner.unit import Arrays

MOST_STEPS, SAMPLES, RATE = 3000, 8, 3e-2
TIGHT, NOISY_MEAN, NOISY_SD = 3e-3, 1.5, 0.5  # at the start; the noisy unit must stay on
HELD_POINTS = slice(2, None, 4)  # of the rows in the gap
TOLERANCE = 0.05  # of a held point, in units of the band's mean standard deviation


def _construct(job: VariationalJob, band_mean: Tensor, band_sd: Tensor) -> Start:
    """The band is at `HELD_POINTS`. Every repeat has its own noise, so that none depends on the others."""
    target, model, steps = job.target, job.target.model, min(job.training.steps, MOST_STEPS)
    noisy = perceptron_of(model).sizes[1]  # the first unit's bias, which follows the first layer's weights
    means = as_tensor(MeanField(target, job.training).means_after(steps // 5, job.seeds)).clone()
    log_sds = torch.full_like(means, np.log(TIGHT))
    means[:, 0], means[:, noisy], log_sds[:, noisy] = 0, NOISY_MEAN, np.log(NOISY_SD)
    x, y = as_tensor(np.vstack([target.x, job.regions.away_x[HELD_POINTS]])), as_tensor(target.y)
    prior, adam = Normal(0.0, as_tensor(model.prior.sd)), Adam([means, log_sds], beta2=0.99)
    generators = [torch.Generator().manual_seed(seed) for seed in job.seeds]
    tolerance = TOLERANCE * band_sd.mean()
    for step in range(steps):
        free = [tensor.detach().requires_grad_() for tensor in (means, log_sds)]
        q = Normal(free[0], free[1].exp(), validate_args=False)
        noise = torch.stack([torch.randn(SAMPLES, model.size, generator=own) for own in generators], dim=1)
        outputs = model.network.forward(q.loc + q.scale * noise, x)
        on_data, in_gap = outputs.split([len(y), len(band_sd)], dim=-2)
        errors = (in_gap[..., 0] - band_mean - band_sd * noise[..., noisy, None]) / tolerance
        misfit = errors.square().sum() / 2 - model.likelihood.log_density(on_data, noise[..., :0], y).sum()
        loss = misfit / SAMPLES + kl_divergence(q, prior).sum()
        adam.step(torch.autograd.grad(loss, free), cosine_decay(RATE, step / steps))
    return Start(means.numpy(), log_sds.exp().numpy())


def fit_from_construction(job: VariationalJob, chains: Arrays) -> dict[str, Any]:
    """The repeats as constructed, and then as trained. `chains` is the reference's assessment."""
    target, exact = job.target, Assessment.load(job.target.model, chains).predictions["away"]
    start = _construct(job, as_tensor(exact.mean[HELD_POINTS, 0]), as_tensor(exact.spread[HELD_POINTS, 0]))
    untrained = train(target, Family("meanfield"), Schedule(epochs=0), job.seeds, **start._asdict())
    before = [
        Posterior(target.model, {"draws": draws}, {"elbo": elbo})
        for draws, elbo in zip(untrained.sample(DRAWS, 0), untrained.elbo(ELBO_DRAWS, 0), strict=True)
    ]
    after = MeanField(target, job.training).fit([[seed] for seed in job.seeds], start)
    return saved_together([*before, *after], job.regions)
