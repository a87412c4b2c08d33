"""Whether chains can be trusted, in numbers and in words. R-hat and ESS follow Vehtari et al. (2021)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.mcmc.settings import Statistics

MAX_RHAT = 1.05
MIN_ESS = 100.0
MIN_DRAWS = 4


def _each_quantity(values: ArrayLike, measure: Callable[[NDArray[np.float64]], float]) -> NDArray[np.float64]:
    """A measure of each (chains, draws) slice; NaN where a slice is too short, not finite or constant."""
    array = np.asarray(values)
    result = np.full(array.shape[2:], np.nan)
    for index in np.ndindex(result.shape):
        chains = array[(..., *index)].astype(np.float64)
        if chains.shape[1] >= MIN_DRAWS and np.isfinite(chains).all() and np.ptp(chains) > 0:
            with np.errstate(divide="ignore", invalid="ignore"):
                result[index] = measure(chains)
    return result


def ess(values: ArrayLike) -> NDArray[np.float64]:
    """Bulk effective sample size of all chains together: (chains, draws, ...) -> (...)."""
    # Imported here because it takes a second, which listing or redrawing should not pay.
    from arviz_stats.base import array_stats

    return _each_quantity(values, lambda chains: array_stats.ess(chains, method="bulk"))


def rhat(values: ArrayLike) -> NDArray[np.float64]:
    """Rank-normalised split R-hat: (chains, draws, ...) -> (...). A lone chain is compared with itself."""
    from arviz_stats.base import array_stats

    def measure(chains: NDArray[np.float64]) -> float:
        if len(chains) == 1:
            chains = chains[0, chains.shape[1] % 2 :].reshape(2, -1)
        return array_stats.rhat(chains, method="rank") if chains.shape[1] >= MIN_DRAWS else np.nan

    return _each_quantity(values, measure)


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

    rhat: NDArray[np.float64]  # of each quantity
    ess: NDArray[np.float64]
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
