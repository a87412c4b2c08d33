"""SWAG (Maddox and others, 2019), for `method=[meanfield,examples/swag.py:swag]`.

It fits a Gaussian to the weights that stochastic gradient descent visits around a mode.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

import bnnexp

STEPS, BATCH, SNAPSHOTS, DRAWS = 1000, 32, 50, 1000


def swag(task: bnnexp.Task, seed: int, rate: float = 0.05, step: float = 0.02) -> Callable[[Tensor], Tensor]:
    """Adam finds the mode with `step`, and descent then moves around it at `rate`."""
    network, rows = task.network(), len(task.x)
    weights = [weight for weight in network.parameters() if weight.requires_grad]

    def descend(optimiser: torch.optim.Optimizer, batch: Tensor, prior: float = 1.0) -> None:
        optimiser.zero_grad()
        fit = task.log_likelihood(network(task.x[batch]), task.y[batch]) / len(batch)
        (-fit - prior * task.log_prior(network) / rows).backward()
        clip_grad_norm_(weights, 1.0)
        optimiser.step()

    adam, sgd, visited = torch.optim.Adam(weights, step), torch.optim.SGD(weights, rate), []
    for number in range(STEPS):
        # At full strength from the start, the prior can switch a deep network off before it has learnt.
        descend(adam, torch.arange(rows), min(1, 2 * number / STEPS))
    for number in range(1, STEPS + 1):
        descend(sgd, torch.randperm(rows)[:BATCH])
        if number % (STEPS // SNAPSHOTS) == 0:
            visited.append(parameters_to_vector(weights).detach())

    mean = torch.stack(visited).mean(0)
    deviations = torch.stack(visited) - mean
    diagonal = deviations.std(0) * torch.randn(DRAWS, len(mean))
    low_rank = torch.randn(DRAWS, SNAPSHOTS) @ deviations / (SNAPSHOTS - 1) ** 0.5
    draws = mean + (diagonal + low_rank) / 2**0.5

    @torch.no_grad()
    def outputs(x: Tensor) -> Tensor:
        each = []
        for draw in draws:
            vector_to_parameters(draw, weights)
            each.append(network(x))
        return torch.stack(each)

    return outputs
