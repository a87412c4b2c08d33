"""Whether a fit may be trusted: one rule for chains and one for VI. Each returns why not, or nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.diagnostics import ess, mixing_warnings, rhat
from bnnexp.numerics.mcmc.settings import Statistics
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import outputs_of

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
    values = model.likelihood.identified(outputs_of(model.network, draws, watched).astype(float))
    return np.concatenate([values.reshape(*log_density.shape, -1), log_density[..., None]], axis=-1)


def mixing(values: NDArray[np.floating]) -> Mixing:
    """Of (chains, draws, quantities). A constant one, such as a probability that rounds to 1, is left out."""
    varying = values[..., np.ptp(values, axis=(0, 1)) != 0]
    if not varying.size:
        return Mixing(math.nan, math.nan)
    return Mixing(float(rhat(varying).max()), float(ess(varying).min()))


def tuning_fault(chains: Sequence[Statistics], most: float = MAX_DIVERGENT_SHARE) -> str:
    if stuck := sum(chain.stuck for chain in chains):
        return f"{stuck} stuck chains"
    share = sum(chain.divergences for chain in chains) / sum(chain.transitions for chain in chains)
    return f"{share:.0%} of its transitions diverged" if share > most else ""


def chain_fault(found: Mixing, chains: Sequence[Statistics], to_mix: str = "", to_tune: str = "") -> str:
    """The fault, with the caller's advice for it: only the caller knows which keys its user has."""
    if fault := tuning_fault(chains):
        return "; ".join(filter(None, [fault, to_tune]))
    if mixing_warnings(*found):
        return "; ".join(filter(None, [f"R-hat {found.rhat:.3f}, ESS {found.ess:.0f}", to_mix]))
    return ""


def drift_fault(log_density: NDArray[np.float64]) -> str:
    """Whether chains (chains, draws) are still on their way, from their early draws to their late ones."""
    early, late = np.array_split(log_density, 2, axis=1)
    gain, spread = late.mean() - early.mean(), np.sqrt(late.var(axis=1).mean())
    if abs(gain) <= MAX_DRIFT * spread:
        return ""
    return f"the log density still moves {gain:+.0f} nats from early to late draws"


def elbo_tolerance(model: Model) -> float:
    return max(1.0, SETTLED_NATS * model.size)


def elbo_fault(
    model: Model, elbo: float, change: float, nested_elbo: float = -math.inf, name: str = "ELBO"
) -> str:
    """`change` is what a last round, as long as all before it or longer, did to the ELBO, up or down.

    `nested_elbo` is that of a family which this one includes, so that a lower one is bad optimisation.
    """
    if not (math.isfinite(elbo) and math.isfinite(change)):
        return f"its {name} is not finite; check the data's scale"
    if abs(change) >= elbo_tolerance(model):
        return f"{name} still moving {change:+.1f} nats; raise steps"
    if elbo < nested_elbo - ELBO_NOISE:
        key = "steps" if change > ELBO_NOISE / 2 else "restarts"
        return f"its ELBO is {nested_elbo - elbo:.0f} nats below mean-field's; raise {key}"
    return ""
