"""Monte Carlo dropout (Gal and Ghahramani, 2016), for `method=[meanfield,examples/dropout.py:dropout]`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

import bnnexp

STEPS, DRAWS = 2000, 1000


def dropout(
    task: bnnexp.Task, seed: int, rate: float = 0.1, step: float = 0.02
) -> Callable[[Tensor], Tensor]:
    """torch's generator has been seeded already."""
    network = task.network()
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    for layer in layers[1:] or layers:
        layer.register_forward_pre_hook(lambda _, inputs: nn.functional.dropout(inputs[0], rate))
    optimiser = torch.optim.Adam(network.parameters(), step)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for number in range(STEPS):
        optimiser.zero_grad()
        # At full strength from the start, the prior can switch a deep network off before it has learnt.
        loss = -task.log_likelihood(network(task.x)) - min(1, 2 * number / STEPS) * task.log_prior(network)
        loss.backward()
        optimiser.step()
        schedule.step()

    @torch.no_grad()
    def outputs(x: Tensor) -> Tensor:
        return torch.stack([network(x) for _ in range(DRAWS)])

    return outputs
