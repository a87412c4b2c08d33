"""IVON (Shen and others, 2024) from the package ivon-opt, for `method=examples/ivon_opt.py:ivon`."""

from collections.abc import Callable

import torch
from ivon import IVON
from torch import Tensor

import bnnexp

STEPS, DRAWS = 2000, 1000


def ivon(task: bnnexp.Task, seed: int, rate: float = 0.1, hessian: float = 1.0) -> Callable[[Tensor], Tensor]:
    network, rows = task.network(), len(task.x)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    for weight in weights:
        if not weight.any():  # the prior has no slope at zero
            torch.nn.init.normal_(weight, std=1e-3)
    # Its weight decay is the prior's precision over the number of rows, and the prior's slope gives that.
    slopes = torch.autograd.grad(task.log_prior(network), weights)
    groups = [
        {"params": [own], "weight_decay": float(slope.norm() / own.detach().norm()) / rows}
        for own, slope in zip(weights, slopes, strict=True)
    ]
    optimiser = IVON(
        groups, rate, ess=rows, hess_init=hessian, beta2=0.995, clip_radius=0.1, rescale_lr=False
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        with optimiser.sampled_params(train=True):
            optimiser.zero_grad()
            (-task.log_likelihood(network(task.x)) / rows).backward()
        optimiser.step()
        schedule.step()

    @torch.no_grad()
    def draw(x: Tensor) -> Tensor:
        with optimiser.sampled_params():
            return network(x)

    return lambda x: torch.stack([draw(x) for _ in range(DRAWS)])
