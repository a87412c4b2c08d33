"""`bnnexp.sample`: the same HMC and NUTS, as plain Python around any torch log density."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from bnnexp.numerics.kernel.vectors import Vector
from bnnexp.numerics.mcmc.adaptation import run
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.diagnostics import Diagnostics, diagnose
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.transitions import advance

HMC_STEPS = 32
HMC_JITTER = 0.5


@dataclass(frozen=True)
class Samples:
    draws: NDArray[np.float64]  # (chains, draws, dimensions)
    log_density: NDArray[np.float64]  # (chains, draws)
    diagnostics: Diagnostics


@dataclass(frozen=True)
class TorchDensity:
    """A torch function as the sampler calls it."""

    log_prob: Callable[[Tensor], Tensor]
    like: Tensor  # has the type and device that `log_prob` takes

    def __call__(self, position: Vector, gradient: Vector) -> float:
        point = self.like.new_tensor(position).requires_grad_()
        value = self.log_prob(point)
        if not isinstance(value, Tensor) or value.numel() != 1:
            found = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise ValueError(f"log_prob must return a tensor of one element, not {found}")
        slope = torch.autograd.grad(value, point, allow_unused=True)[0] if value.requires_grad else None
        if slope is not None:
            gradient[:] = slope.numpy(force=True)
        elif value.isfinite():
            raise ValueError("log_prob must be differentiable: its result does not depend on its argument")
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


def _starts(init: Tensor | ArrayLike, chains: int) -> Tensor:
    starts = torch.as_tensor(init).detach()
    if starts.dtype not in (torch.float32, torch.float64):
        starts = starts.to(torch.get_default_dtype())
    if starts.numel() == 0 or starts.ndim == 0 or starts.shape[:-1] not in ((), (chains,)):
        raise ValueError(
            f"init must have shape (dimensions,) or ({chains}, dimensions), not {tuple(starts.shape)}"
        )
    if not starts.isfinite().all():
        raise ValueError("init must be finite")
    return starts.expand(chains, -1)


def sample(
    log_prob: Callable[[Tensor], Tensor],
    init: Tensor | ArrayLike,
    *,
    draws: int = 1000,
    warmup: int = 1000,
    chains: int = 4,
    seed: int = 0,
    method: Literal["nuts", "hmc"] = "nuts",
    target_acceptance: float = 0.8,
) -> Samples:
    """Draw from the density proportional to exp(log_prob), by NUTS or HMC.

    Args:
        log_prob: maps a flat tensor, of `init`'s type and device, to a differentiable scalar.
        init: (dimensions,), or (chains, dimensions) to start the chains apart.
        draws, warmup: of each chain; the warm-up tunes the step and a diagonal mass, and is not returned.
        chains: run one after another.
        seed: fixes the draws; no global generator is read or changed.
        method: "nuts", or "hmc" with 32 steps of a jittered size.
        target_acceptance: raise it for smaller steps and fewer divergences.

    Returns:
        `.draws` (chains, draws, dimensions), `.log_density` (chains, draws) and `.diagnostics`. Chains that
        are stuck, diverge or have not mixed give a RuntimeWarning, which `.diagnostics.warnings` keeps.

    Raises:
        ValueError: for a bad argument, or a start where the density is not finite. A later NaN diverges.

    >>> sample(lambda q: -q @ q / 2, [0.0, 0.0], draws=300, warmup=100, chains=2).draws.shape
    (2, 300, 2)
    """
    counts = (("draws", draws, 1), ("warmup", warmup, 0), ("chains", chains, 1), ("seed", seed, 0))
    for name, count, least in counts:
        if not isinstance(count, Integral) or isinstance(count, bool) or count < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {count!r}")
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
    )
    starts = _starts(init, chains)
    density = TorchDensity(log_prob, starts)
    # Overflow on a diverging trajectory is counted, so it needs no warning.
    with torch.enable_grad(), np.errstate(over="ignore", invalid="ignore"):
        positions = starts.double().numpy(force=True)
        for position in positions:
            density(position, np.empty_like(position))  # at a start, torch's own message says most
        every_chain = [
            Chain(advance, _outside_is_nan(density), position, sampler, rng, np.float64)
            for position, rng in zip(positions, np.random.default_rng(seed).spawn(chains), strict=True)
        ]
        traces = [run(chain) for chain in every_chain]
    values = np.stack([trace.draws for trace in traces])
    diagnostics = diagnose(values, [trace.statistics for trace in traces])
    for sentence in diagnostics.warnings:
        warnings.warn(sentence, RuntimeWarning, stacklevel=2)
    return Samples(values, np.stack([trace.log_density for trace in traces]), diagnostics)
