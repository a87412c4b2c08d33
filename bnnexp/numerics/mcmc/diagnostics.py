"""Whether chains can be trusted, in numbers and in words. R-hat and ESS follow Vehtari et al. (2021)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from scipy.stats import rankdata

from bnnexp.numerics.clock import off_the_clock
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.mcmc.settings import Statistics

MAX_RHAT = 1.05
MIN_ESS = 100.0
MIN_DRAWS = 4
CHUNK_VALUES = 2**20


def _each_quantity(values: ArrayLike, measure: Callable[[Floats], ArrayLike]) -> Floats:
    """A measure of (quantities, chains, draws); NaN for one that is too short, not finite or constant."""
    array = np.asarray(values)
    quantities = np.moveaxis(array.reshape(*array.shape[:2], -1), -1, 0)
    result = np.full(len(quantities), np.nan)
    step = max(1, CHUNK_VALUES // math.prod(array.shape[:2]))
    for start in range(0, len(quantities) if array.shape[1] >= MIN_DRAWS else 0, step):
        chains = np.ascontiguousarray(quantities[start : start + step], np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            if (usable := np.isfinite(chains).all(axis=(1, 2)) & (np.ptp(chains, axis=(1, 2)) > 0)).any():
                result[start : start + step][usable] = measure(chains[usable])
    return result.reshape(array.shape[2:])


def ess(values: ArrayLike) -> Floats:
    """Bulk effective sample size of all chains together: (chains, draws, ...) -> (...)."""
    # Imported here because it takes a second, which listing or redrawing should not pay.
    with off_the_clock():
        from arviz_stats.base import array_stats

    return _each_quantity(values, lambda each: [array_stats.ess(chains, method="bulk") for chains in each])


def _halved(chains: Floats) -> Floats:
    half = chains.shape[2] // 2
    return np.concatenate([chains[..., :half], chains[..., -half:]], axis=1)


def _rank_rhat(chains: Floats) -> Floats:
    """ArviZ's, which takes seconds for a thousand quantities, for all of them at once."""
    chains = _halved(chains) if chains.shape[1] == 1 else chains
    if chains.shape[2] < MIN_DRAWS:
        return np.full(len(chains), np.nan)
    split, ratios = _halved(chains), []
    pooled = split.reshape(len(split), -1)
    for values in (pooled, np.abs(pooled - np.median(pooled, axis=1, keepdims=True))):
        scores = ndtri((rankdata(values, axis=1) - 3 / 8) / (values.shape[1] + 1 / 4)).reshape(split.shape)
        ratios.append(scores.mean(axis=2).var(axis=1, ddof=1) / scores.var(axis=2, ddof=1).mean(axis=1))
    return np.sqrt(1 - 1 / split.shape[2] + np.fmax(*ratios))


def rhat(values: ArrayLike) -> Floats:
    """Rank-normalised split R-hat: (chains, draws, ...) -> (...). A lone chain is compared with itself."""
    return _each_quantity(values, _rank_rhat)


def chain_warnings(chains: Sequence[Statistics]) -> list[str]:
    """What went wrong while the chains ran, a sentence each."""
    transitions = sum(chain.transitions for chain in chains)
    stuck = sum(chain.stuck for chain in chains)
    divergences = sum(chain.divergences for chain in chains)
    hits = sum(chain.depth_limit_hits for chain in chains)
    warnings = []
    if stuck:
        warnings.append(
            f"{stuck} of {len(chains)} chains are stuck: they rejected nearly every proposal. "
            "Lengthen the warm-up."
        )
    if divergences:
        warnings.append(
            f"{divergences:,} of {transitions:,} transitions diverged, so the draws may miss a part of the "
            "posterior."
        )
    if hits:
        warnings.append(
            f"{hits:,} of {transitions:,} trajectories were cut short at the depth limit, which slows mixing."
        )
    return warnings


def mixing_warnings(largest_rhat: float, smallest_ess: float) -> list[str]:
    """Why the chains do not count as mixed, a sentence each; empty if they do."""
    if np.isnan(largest_rhat) or np.isnan(smallest_ess):
        return ["Mixing cannot be judged: the chains are too short, never moved or are not finite."]
    warnings = []
    if largest_rhat > MAX_RHAT:
        warnings.append(
            f"The chains have not mixed: R-hat is {largest_rhat:.3f}, above {MAX_RHAT}. Run them for longer."
        )
    if smallest_ess < MIN_ESS:
        warnings.append(
            f"The chains hold only {int(smallest_ess)} effective draws, under {MIN_ESS:.0f}. "
            "Run them for longer."
        )
    return warnings


@dataclass(frozen=True)
class Diagnostics:
    """A summary of several chains on one density."""

    rhat: Floats  # of each quantity
    ess: Floats
    acceptance: float
    divergences: int
    depth_limit_hits: int
    mixed: bool
    warnings: tuple[str, ...]
    chains: tuple[Statistics, ...]


def diagnose(values: ArrayLike, chains: Sequence[Statistics]) -> Diagnostics:
    """Diagnose (chains, draws, ...) quantities.

    For a network, pass predictions and the log density: swapping hidden units makes the R-hat of a weight
    meaningless.
    """
    rhats, sizes = rhat(values), ess(values)
    unmixed = mixing_warnings(rhats.max(), sizes.min())
    return Diagnostics(
        rhat=rhats,
        ess=sizes,
        acceptance=float(np.mean([chain.acceptance for chain in chains])),
        divergences=sum(chain.divergences for chain in chains),
        depth_limit_hits=sum(chain.depth_limit_hits for chain in chains),
        mixed=not unmixed,
        warnings=(*chain_warnings(chains), *unmixed),
        chains=tuple(chains),
    )
