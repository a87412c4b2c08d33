"""`bnnexp.sample`: the same HMC and NUTS, as plain Python around any torch log density."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from bnnexp.numerics.kernel.vectors import Vector
from bnnexp.numerics.mcmc.adaptation import tune_with_mass
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.diagnostics import Diagnostics, diagnose
from bnnexp.numerics.mcmc.gradient_check import gradient_differs
from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.starts import Init, Starts, starts_from
from bnnexp.numerics.mcmc.transitions import advance
from bnnexp.numerics.model.module import graph_of

HMC_STEPS = 32
HMC_JITTER = 0.5
MAX_DEPTH = 20
CUT = (
    "vector_to_parameters, load_state_dict, .data, .detach() and numpy all cut autograd's path to the "
    "argument. To evaluate a module, use torch.func.functional_call."
)


@dataclass(frozen=True)
class Samples:
    draws: NDArray[np.float64]  # (chains, draws, dimensions)
    log_density: NDArray[np.float64]  # (chains, draws)
    diagnostics: Diagnostics
    named: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # (chains, draws, *shape)


@dataclass(frozen=True)
class TorchDensity:
    """A torch function as the sampler calls it."""

    log_prob: Callable[[Any], Tensor]
    starts: Starts  # has the form, type and device that `log_prob` takes

    def __call__(self, position: Vector, gradient: Vector) -> float:
        point = self.starts.flat.new_tensor(position).requires_grad_()
        value = self.log_prob(self.starts.argument(point))
        if not isinstance(value, Tensor) or value.numel() != 1:
            found = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise ValueError(f"log_prob must return a tensor of one element, not {found}")
        slope = torch.autograd.grad(value, point, allow_unused=True)[0] if value.requires_grad else None
        if slope is not None:
            gradient[:] = slope.numpy(force=True)
        elif value.isfinite():
            raise ValueError(
                f"log_prob must be differentiable: its result does not depend on its argument. {CUT}"
            )
        return float(value.item())


def _outside_is_nan(density: TorchDensity) -> Callable[[Vector, Vector], float]:
    """torch's distributions raise for an argument outside their support, where a formula would give NaN."""

    def evaluate(position: Vector, gradient: Vector) -> float:
        try:
            return density(position, gradient)
        except torch.linalg.LinAlgError:
            return np.nan
        except ValueError as error:
            if "but found invalid values" in str(error):
                return np.nan
            raise

    return evaluate


def _check_gradient(density: TorchDensity, start: Vector) -> tuple[str, ...]:
    """Raises where `log_prob` overwrites a module's parameters, and so loses their gradient.

    Any other wrong gradient gets a warning: it may be meant, and the accept step corrects for it.
    """

    def probe(position: Vector, gradient: Vector) -> float:
        try:
            return density(position, gradient)
        except Exception:  # the chains may never come here
            return np.nan

    flat = density.starts.flat
    # A log_prob that draws random numbers must find the generators as it would without the check.
    with torch.random.fork_rng(devices=[flat.device] if flat.is_cuda else []):
        value = density.log_prob(density.starts.argument(flat.new_tensor(start).requires_grad_()))
        leaves = [node.variable for node in graph_of(value) if hasattr(node, "variable")]
        before = [leaf.detach().clone() for leaf in leaves]
        if not gradient_differs(probe, start, flat.numpy(force=True).dtype):
            return ()
    if not all(map(torch.equal, leaves, before)):
        raise ValueError(f"log_prob overwrites a module's parameters, and their gradient is lost. {CUT}")
    return (f"The gradient of log_prob differs from finite differences, so the chains may be slow. {CUT}",)


def _run(chain: Chain, gradients: float, bar: tqdm) -> Trace:
    """The warm-up takes at most about half of the gradients."""
    sampler, start = chain.sampler, bar.n
    chain.tick = bar.update
    tune_with_mass(chain, gradients / 2)
    chain.draw(sampler.draws, max(gradients, chain.gradients + 1))
    bar.update(start + sampler.warmup + sampler.draws - bar.n)
    return chain.trace()


def sample(
    log_prob: Callable[[Any], Tensor],
    init: Init,
    *,
    draws: int = 1000,
    warmup: int = 1000,
    chains: int = 4,
    seed: int = 0,
    method: Literal["nuts", "hmc"] = "nuts",
    target_acceptance: float = 0.8,
    max_depth: int = 10,
    gradients: float | None = None,
    progress: bool | None = None,
) -> Samples:
    """Draw from the density proportional to exp(log_prob), by NUTS or HMC.

    Args:
        log_prob: maps a point, in `init`'s form, type and device, to a differentiable scalar. Evaluate a
            module in it by `torch.func.functional_call`. Gradients are on, even under inference mode.
        init: (dimensions,), or (chains, dimensions) to start the chains apart. Or a dict of tensors of any
            shapes, or `module.named_parameters()`, or a list with a dict for each chain.
        draws, warmup: of each chain; the warm-up tunes the step and a diagonal mass, and is not returned.
        chains: run one after another.
        seed: fixes the draws; no global generator is read or changed.
        method: "nuts", or "hmc" with 32 steps of a jittered size.
        target_acceptance: raise it for smaller steps and fewer divergences.
        max_depth: a trajectory of NUTS has fewer than 2**max_depth steps.
        gradients: each chain's budget, of which the warm-up takes at most about half. A chain ends with the
            trajectory that spends it, and fewer draws than were asked for give a RuntimeWarning.
        progress: whether a bar is shown on standard error; None shows it on a terminal.

    Returns:
        `.draws` (chains, draws, dimensions), `.log_density` (chains, draws) and `.diagnostics`. With names in
        `init`, `.named[name]` is (chains, draws, *shape). Chains that are stuck, diverge or have not mixed
        give a RuntimeWarning, which `.diagnostics.warnings` keeps. So does, at the start, a gradient that
        differs from finite differences.

    Raises:
        ValueError: for a bad argument, a start where the density is not finite (a later NaN diverges), or a
            gradient that is lost by overwriting a module's parameters, as `vector_to_parameters` does.

    >>> sample(lambda q: -q @ q / 2, [0.0, 0.0], draws=300, warmup=100, chains=2).draws.shape
    (2, 300, 2)
    >>> init = {"w": [[0.0, 0.0]]}
    >>> sample(lambda p: -p["w"].square().sum(), init, draws=300, warmup=100, chains=1).named["w"].shape
    (1, 300, 1, 2)
    """
    counts = (("draws", draws, 1), ("warmup", warmup, 0), ("chains", chains, 1), ("seed", seed, 0))
    for name, count, least in counts:
        if not isinstance(count, Integral) or isinstance(count, bool) or count < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {count!r}")
    if not isinstance(max_depth, Integral) or not 1 <= max_depth <= MAX_DEPTH:
        raise ValueError(f"max_depth must be a whole number from 1 to {MAX_DEPTH}, not {max_depth!r}")
    if gradients is not None and not (isinstance(gradients, Real) and gradients >= 1):
        raise ValueError(f"gradients must be None or a number of at least 1, not {gradients!r}")
    if method not in ("nuts", "hmc"):
        raise ValueError(f"method must be 'nuts' or 'hmc', not {method!r}")
    if not 0 < target_acceptance < 1:
        raise ValueError(f"target_acceptance must be between 0 and 1, not {target_acceptance!r}")
    sampler = Sampler(
        method,
        int(warmup),
        int(draws),
        step_size=0.1,
        target_acceptance=target_acceptance,
        steps=HMC_STEPS,
        jitter=HMC_JITTER,
        adapt_mass=True,
        max_depth=int(max_depth),
    )
    # Overflow on a diverging trajectory is counted, so it needs no warning.
    with torch.inference_mode(False), torch.enable_grad(), np.errstate(over="ignore", invalid="ignore"):
        starts = starts_from(init, chains)
        density = TorchDensity(log_prob, starts)
        positions = starts.flat.double().numpy(force=True)
        for position in positions:
            density(position, np.empty_like(position))  # at a start, torch's own message says most
        every_chain = [
            Chain(advance, _outside_is_nan(density), position, sampler, rng, np.float64)
            for position, rng in zip(positions, np.random.default_rng(seed).spawn(chains), strict=True)
        ]
        early = _check_gradient(density, positions[0])
        for sentence in early:
            warnings.warn(sentence, RuntimeWarning, stacklevel=2)
        hidden = None if progress is None else not progress
        with tqdm(total=chains * (warmup + draws), unit=" transitions", disable=hidden) as bar:
            traces = [_run(chain, gradients or math.inf, bar) for chain in every_chain]
    count = min(len(trace.draws) for trace in traces)
    traces = [trace.thinned(count) for trace in traces]
    values = np.stack([trace.draws for trace in traces])
    diagnostics = diagnose(values, [trace.statistics for trace in traces])
    spent = f"The budget of {gradients} gradients allowed {count:,} of the {draws:,} draws a chain."
    late = (*[spent] * (count < draws), *diagnostics.warnings)
    for sentence in late:
        warnings.warn(sentence, RuntimeWarning, stacklevel=2)
    diagnostics = replace(diagnostics, warnings=(*early, *late))
    log_density = np.stack([trace.log_density for trace in traces])
    return Samples(values, log_density, diagnostics, starts.by_name(values))
