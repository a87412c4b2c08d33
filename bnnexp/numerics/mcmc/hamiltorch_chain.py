"""hamiltorch, the sampler that the depth paper used, on the same posterior as the built-in one."""

import io
import random
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.numerics.mcmc.hamiltorch_backend import require_hamiltorch
from bnnexp.numerics.mcmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.mcmc.transitions import MAX_ENERGY_ERROR
from bnnexp.numerics.mlp import activate
from bnnexp.numerics.model import Architecture, Model

_LOSSES = {
    "bernoulli": "binary_class_linear_output",
    "categorical": "multi_class_linear_output",
    "gaussian": "regression",
}


@contextmanager
def contained_hamiltorch(seed: int) -> Iterator[ModuleType]:
    """hamiltorch prints, draws from torch's global generator, and reseeds all three global ones on import."""
    require_hamiltorch()
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=[]), redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Converting a tensor with requires_grad")
        try:
            import hamiltorch

            torch.default_generator.manual_seed(seed)
            yield hamiltorch
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


class _Activation(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    def forward(self, z: Tensor) -> Tensor:
        return activate(self.architecture, z)


def log_prob_of(
    hamiltorch: ModuleType, model: Model, x: NDArray[Any], y: NDArray[Any]
) -> Callable[..., Tensor]:
    """hamiltorch's own log density of the model, as its `sample_model` builds it."""
    architecture = model.architecture
    if model.likelihood == "gaussian" and (model.learns_noise or architecture.sizes[-1] != 1):
        raise ValueError("hamiltorch's regression takes one output and a fixed noise")
    if model.prior.factor is not None:
        raise ValueError("hamiltorch takes no factored prior")
    layers = [
        (nn.Linear(inputs, outputs), _Activation(architecture)) for outputs, inputs in architecture.shapes
    ]
    network = nn.Sequential(*[module for layer in layers for module in layer][:-1])
    counts = [parameter.numel() for parameter in network.parameters()]
    precision = model.noise**-2 if model.likelihood == "gaussian" and model.noise else 1.0
    return hamiltorch.samplers.define_model_log_prob(
        network,
        _LOSSES[model.likelihood],
        torch.tensor(x, dtype=torch.float32),
        torch.tensor(y, dtype=torch.float32).reshape(-1, 1),
        counts,
        [parameter.shape for parameter in network.parameters()],
        tau_list=[
            torch.tensor(sds[0] ** -2.0).float() for sds in np.split(model.prior.sd, np.cumsum(counts)[:-1])
        ],
        tau_out=precision / model.temperature,
        prior_scale=model.temperature,
    )


@dataclass
class _Watched:
    """A log density that notes what hamiltorch does not report."""

    log_prob: Callable[[Tensor], Tensor]
    calls: int  # in a transition: one at each end for the energy, and steps + 1 gradients between
    position: Tensor  # at the start of the latest transition
    values: list[float] = field(default_factory=list)

    def __call__(self, weights: Tensor) -> Tensor:
        if len(self.values) % self.calls == 0:
            self.position = weights.detach().clone()
        # Its prior would raise on a NaN, and end the chain.
        value = self.log_prob(weights) if weights.isfinite().all() else weights.sum() * torch.nan
        self.values.append(value.item())
        return value


def run_hamiltorch(
    model: Model, x: NDArray[Any], y: NDArray[Any], sampler: Sampler, start: NDArray[np.float64], seed: int
) -> Trace:
    """HMC with dual averaging, which hamiltorch calls NUTS."""
    count, step_size = sampler.draws * sampler.thin, sampler.step_size
    with contained_hamiltorch(seed) as hamiltorch:
        began, log_prob = time.process_time(), log_prob_of(hamiltorch, model, x, y)
        watched = _Watched(log_prob, sampler.steps + 3, torch.tensor(start, dtype=torch.float32))
        run = partial(hamiltorch.sample, watched, num_steps_per_sample=sampler.steps, debug=2, verbose=False)
        # In a single call, a rejection just after warm-up would jump back to the start.
        if sampler.warmup:
            _, step_size = run(
                watched.position,
                num_samples=sampler.warmup + 1,
                burn=sampler.warmup,
                step_size=step_size,
                sampler=hamiltorch.Sampler.HMC_NUTS,
                desired_accept_rate=sampler.target_acceptance,
            )
        # With burn=-1 it returns the start and then every transition's result.
        path = torch.stack(run(watched.position, num_samples=count, burn=-1, step_size=step_size)[0])
        draws = path[sampler.thin :: sampler.thin]
        seconds = time.process_time() - began
        log_density = np.array([log_prob(draw).item() for draw in draws])

    trajectories = np.reshape(watched.values, (-1, watched.calls))
    fall = trajectories[-count:, 0] - trajectories[-count:, -1]
    moves = int((path[1:] != path[:-1]).any(dim=1).sum())
    statistics = Statistics(
        transitions=count,
        acceptance=moves / count,
        moves=moves,
        divergences=count - int((fall <= MAX_ENERGY_ERROR).sum()),
        depth_limit_hits=0,
        step_size=step_size,
        gradients=len(trajectories) * (sampler.steps + 1),
    )
    return Trace(draws.clone().numpy(), log_density, statistics, seconds)
