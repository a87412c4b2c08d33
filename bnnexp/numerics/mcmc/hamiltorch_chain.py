"""hamiltorch, the sampler that the depth paper used, on the same posterior as the built-in one."""

import hashlib
import io
import random
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.errors import UserError
from bnnexp.numerics.mcmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.mcmc.transitions import MAX_ENERGY_ERROR
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise, Likelihood
from bnnexp.numerics.model.perceptron import module_of
from bnnexp.numerics.target import Target

HOME_PAGE = "https://github.com/AdamCobb/hamiltorch"
_LOSSES: dict[type[Likelihood], str] = {
    Bernoulli: "binary_class_linear_output",
    Categorical: "multi_class_linear_output",
    FixedNoise: "regression",
}


def require_hamiltorch() -> str:
    """Its version and a digest of its code, without importing it: that reseeds the global generators.

    It is installed from a repository, where many commits share a version, and a plain copy has none.
    """
    spec = find_spec("hamiltorch")
    if spec is None or spec.origin is None:
        raise UserError(f"sampler=hamiltorch needs the hamiltorch package. Install it from {HOME_PAGE}")
    version = next((found.version for found in metadata.distributions(name="hamiltorch")), "unknown")
    code = b"".join(file.read_bytes() for file in sorted(Path(spec.origin).parent.glob("*.py")))
    return f"{version}+{hashlib.sha256(code).hexdigest()[:12]}"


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


def log_prob_of(hamiltorch: ModuleType, target: Target) -> Callable[..., Tensor]:
    """hamiltorch's own log density of the target, as its `sample_model` builds it."""
    model, likelihood = target.model, target.model.likelihood
    if type(likelihood) not in _LOSSES:
        raise ValueError("hamiltorch's regression takes a fixed noise")
    if model.prior.factor is not None:
        raise ValueError("hamiltorch takes no factored prior")
    network = module_of(perceptron_of(model))
    counts = [parameter.numel() for parameter in network.parameters()]
    precision = likelihood.sd**-2 if isinstance(likelihood, FixedNoise) else 1.0
    return hamiltorch.samplers.define_model_log_prob(
        network,
        _LOSSES[type(likelihood)],
        torch.tensor(target.x, dtype=torch.float32),
        torch.tensor(target.y, dtype=torch.float32).reshape(-1, 1),
        counts,
        [parameter.shape for parameter in network.parameters()],
        tau_list=[
            torch.tensor(sds[0] ** -2.0).float() for sds in np.split(model.prior.sd, np.cumsum(counts)[:-1])
        ],
        tau_out=precision / target.temperature,
        prior_scale=target.temperature,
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


def run_hamiltorch(target: Target, sampler: Sampler, start: NDArray[np.float64], seed: int) -> Trace:
    """HMC with dual averaging, which hamiltorch calls NUTS."""
    count, step_size = sampler.draws * sampler.thin, sampler.step_size
    with contained_hamiltorch(seed) as hamiltorch:
        began, log_prob = time.process_time(), log_prob_of(hamiltorch, target)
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
