"""Whether a fit may be trusted: one rule for chains and one for VI. Each returns why not, or nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.diagnostics import ess, mixing_warnings, rhat
from bnnexp.numerics.mcmc.settings import Statistics
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target, outputs_of
from bnnexp.reasons import Code, Reason

MAX_DIVERGENT_SHARE = 0.02
# Of the log density's standard deviation within a chain.
MAX_DRIFT = 0.5
# Mixing is judged on this many rows, or on fewer where each has many classes.
WATCHED_ROWS, WATCHED_VALUES = 64, 256
# A round of VI may still move the ELBO by this many nats a dimension, or by one nat in all.
SETTLED_NATS = 0.02
# Two estimates of one ELBO may differ by so many nats, whatever the network's size.
ELBO_NOISE = 2.0


class Mixing(NamedTuple):
    rhat: float  # the largest
    ess: float  # the least


def monitored(
    model: Model, draws: NDArray[np.floating], log_density: NDArray[np.float64], x: NDArray[np.floating]
) -> NDArray[np.float64]:
    """What mixing is judged by, (..., draws, quantities): predictions at some of x, then the log density.

    Swapping hidden units makes a weight's own mixing meaningless.
    """
    count = min(len(x), WATCHED_ROWS, max(8, WATCHED_VALUES // model.network.outputs))
    # Spread evenly, since x may be sorted.
    watched = x[np.linspace(0, len(x) - 1, count).astype(int)]
    outputs = torch.from_numpy(outputs_of(model.network, draws, watched).astype(float))
    parameters = torch.from_numpy(draws[..., model.network.size :].astype(float))
    values = model.likelihood.identified(outputs, parameters).numpy()
    return np.concatenate([values.reshape(*log_density.shape, -1), log_density[..., None]], axis=-1)


def mixing(values: NDArray[np.floating]) -> Mixing:
    """Of (chains, draws, quantities). A constant one, such as a probability that rounds to 1, is left out."""
    varying = values[..., np.ptp(values, axis=(0, 1)) != 0]
    if not varying.size:
        return Mixing(math.nan, math.nan)
    return Mixing(float(rhat(varying).max()), float(ess(varying).min()))


def tuning_reason(chains: Sequence[Statistics], most: float = MAX_DIVERGENT_SHARE) -> Reason | None:
    if stuck := sum(chain.stuck for chain in chains):
        return Reason(Code.STUCK, {"count": stuck})
    share = sum(chain.divergences for chain in chains) / sum(chain.transitions for chain in chains)
    return Reason(Code.DIVERGED, {"share": share}) if share > most else None


def chain_reason(found: Mixing, chains: Sequence[Statistics]) -> Reason | None:
    unmixed = Reason(Code.UNMIXED, found._asdict()) if mixing_warnings(*found) else None
    return tuning_reason(chains) or unmixed


def drift_reason(log_density: NDArray[np.float64]) -> Reason | None:
    """Whether chains (chains, draws) are still on their way, from their early draws to their late ones."""
    early, late = np.array_split(log_density, 2, axis=1)
    gain, spread = late.mean() - early.mean(), np.sqrt(late.var(axis=1).mean())
    return None if abs(gain) <= MAX_DRIFT * spread else Reason(Code.DENSITY_DRIFTS, {"gain": float(gain)})


def elbo_tolerance(target: Target) -> float:
    """Most of a large network's weights stay at the prior, and its ELBO is of the order of its rows."""
    counted = min(target.size, target.rows) if target.model.network.large else target.size
    return max(1.0, SETTLED_NATS * counted)


def elbo_reason(target: Target, elbo: float, change: float, nested_elbo: float = -math.inf) -> Reason | None:
    """`change` is what a last round, as long as all before it or longer, did to the ELBO, up or down.

    `nested_elbo` is that of a family which this one includes, so that a lower one is bad optimisation.
    """
    if not (math.isfinite(elbo) and math.isfinite(change)):
        return Reason(Code.NOT_FINITE)
    if abs(change) >= elbo_tolerance(target):
        return Reason(Code.STILL_MOVING, {"change": float(change)})
    if elbo < nested_elbo - ELBO_NOISE:
        facts = {"nats": float(nested_elbo - elbo), "rising": bool(change > ELBO_NOISE / 2)}
        return Reason(Code.BELOW_START, facts)
    return None
