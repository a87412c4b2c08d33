"""The exact posterior of a linear regression, as a method whose right verdict is known.

bnnexp experiment=meanfield_cost data.path=TABLE depth=0 noise=0.5 method=examples/exact_linear.py:exact
"""

from collections.abc import Callable

import torch
from torch import Tensor

import bnnexp

DRAWS = 2000


def exact(task: bnnexp.Task, seed: int, spread: float = 1.0) -> Callable[[Tensor], Tensor]:
    """Under a fixed noise the log posterior is quadratic, so its slope and curvature at 0 determine it."""

    def linear(weights: Tensor, x: Tensor) -> Tensor:
        return (weights[..., :-1] @ x.T.double() + weights[..., -1:]).unsqueeze(-1)

    def log_posterior(weights: Tensor) -> Tensor:
        return task.log_likelihood(linear(weights, task.x)) + task.log_prior(weights)

    zero = torch.zeros(task.x.shape[1] + 1, dtype=torch.float64)
    precision = -torch.autograd.functional.hessian(log_posterior, zero)
    mean = torch.linalg.solve(precision, torch.autograd.functional.jacobian(log_posterior, zero))
    posterior = torch.distributions.MultivariateNormal(mean, precision_matrix=precision / spread**2)
    draws = posterior.sample((DRAWS,))
    return lambda x: linear(draws, x)


def too_narrow(task: bnnexp.Task, seed: int) -> Callable[[Tensor], Tensor]:
    """The same with a third of the spread."""
    return exact(task, seed, spread=1 / 3)
