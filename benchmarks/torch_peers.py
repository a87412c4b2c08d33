"""A plain torch autograd loop and hamiltorch, on a workload."""

import torch
from torch import nn

from benchmarks.workload import STEP_SIZE, STEPS, Job, Workload
from bnnexp.numerics.mcmc.hamiltorch_chain import contained_hamiltorch, log_prob_of


def autograd_job(work: Workload) -> Job:
    """Leapfrog steps on an ordinary module, with no accept step."""
    pairs = [(nn.Linear(inputs, outputs), nn.ReLU()) for outputs, inputs in work.model.network.shapes]
    network = nn.Sequential(*[module for pair in pairs for module in pair][:-1])
    weights, x, y = list(network.parameters()), torch.tensor(work.x), torch.tensor(work.y)

    def job() -> int:
        nn.utils.vector_to_parameters(torch.tensor(work.start), weights)
        momenta = [torch.randn_like(weight) for weight in weights]
        for _ in range(STEPS):
            loss = nn.functional.binary_cross_entropy_with_logits(network(x)[:, 0], y, reduction="sum")
            gradients = torch.autograd.grad(loss, weights)
            with torch.no_grad():
                for weight, momentum, gradient in zip(weights, momenta, gradients, strict=True):
                    momentum.sub_(gradient + weight, alpha=STEP_SIZE)
                    weight.add_(momentum, alpha=STEP_SIZE)
        return STEPS

    return job


def hamiltorch_job(work: Workload) -> Job:
    """The package alone, without the checks that `run_hamiltorch` adds."""

    def job() -> int:
        with contained_hamiltorch(0) as hamiltorch:
            log_prob = log_prob_of(hamiltorch, work.target)
            hamiltorch.sample(log_prob, torch.tensor(work.start), 1, STEPS, STEP_SIZE, verbose=False)
        return STEPS + 1

    return job
