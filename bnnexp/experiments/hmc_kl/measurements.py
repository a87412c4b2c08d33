"""The units: one samples a chain and measures it, and one pools the chains of a setting."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from bnnexp.experiments.hmc_kl import estimators
from bnnexp.experiments.hmc_kl.accuracy import accuracies
from bnnexp.experiments.hmc_kl.estimators import evenly_spaced, single_kl
from bnnexp.experiments.hmc_kl.mixture import RIDGE, best_mixture
from bnnexp.experiments.hmc_kl.sampling import ChainJob, sample
from bnnexp.experiments.hmc_kl.surrogates import distinct_states, matched_gaussian, unlinked
from bnnexp.experiments.hmc_kl.symmetry import Symmetry
from bnnexp.inference.convergence import mixing, monitored
from bnnexp.numerics.gauss_newton import local_kl
from bnnexp.numerics.gaussian import Floats, Gaussian
from bnnexp.numerics.mcmc.diagnostics import rhat
from bnnexp.numerics.mcmc.settings import Trace
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.unimodality import valley_score

# Long chains are thinned to these counts for what does not need every draw.
WATCHED_DRAWS = 1000
KEPT_DRAWS = 300  # of every weight, for their R-hat and Figure 7
DRAWS_PER_CURVATURE, MOST_CURVATURES = 25, 40
HALVINGS = 4  # of the chain, for the KL against the number of draws


def _symmetry(model: Model) -> Symmetry:
    return Symmetry.of(perceptron_of(model), model.likelihood.size)


def _kl_against_draws(draws: Floats, rng: np.random.Generator) -> Floats:
    """Rows of (draws, KL, null) for the first half of the chain, its first quarter, and so on."""
    starts = [draws[: len(draws) >> halvings] for halvings in range(HALVINGS, 0, -1)]
    return np.array([(len(s), single_kl(s), single_kl(unlinked(s, rng))) for s in starts if len(s) > 1])


def _mixtures(draws: Floats, rng: np.random.Generator) -> tuple[Gaussian, dict[str, Any]]:
    """The dominant mode of the mixture that BIC picks, and what BIC makes of a unimodal control."""
    seed = int(rng.integers(2**32))
    mixture, control = best_mixture(draws, seed), best_mixture(matched_gaussian(draws, rng), seed)
    return mixture.dominant(), {
        "components": len(mixture.weights),
        "dominant_weight": mixture.weights.max(),
        "control_components": len(control.weights),
        "mixtures_converged": mixture.converged and control.converged,
    }


def _one_weight(role: str, draws: Floats, weight: int, dominant: Gaussian | None) -> dict[str, Any]:
    """For Figure 7. The fits are the mean and deviation of one Gaussian, and of any dominant mode."""
    values = draws[:, weight]
    fits = [(values.mean(), np.sqrt(values.var() + RIDGE))]
    if dominant:
        fits.append((dominant.mean[weight], dominant.sd[weight]))
    shown = evenly_spaced(values, WATCHED_DRAWS).astype(np.float32)
    return {f"{role}_weight": weight, f"{role}_draws": shown, f"{role}_fits": np.array(fits)}


def _as_the_paper_does(draws: Floats, dominant: Gaussian) -> dict[str, Any]:
    # Repeated draws would pass for narrow modes.
    scores = valley_score(distinct_states(draws)[0])
    picked = _one_weight("picked", draws, int(scores.argmax()), dominant)
    return {"dominant_kl": estimators.fitted_kl(dominant.covariance), "picked_score": scores.max(), **picked}


def _of_the_posterior(chain: ChainJob, draws: Floats) -> dict[str, Any]:
    model = chain.target.model
    symmetry, places = _symmetry(model), np.clip(len(draws) // DRAWS_PER_CURVATURE, 1, MOST_CURVATURES)
    return {
        "moments_of_halves": [symmetry.moments(half) for half in np.array_split(draws, 2)],
        "local": np.mean([local_kl(chain.target, draw) for draw in evenly_spaced(draws, places)]),
        "kept": evenly_spaced(draws, KEPT_DRAWS).astype(np.float32),
    }


def measure(chain: ChainJob, trace: Trace) -> dict[str, Any]:
    """All that the tables need of a chain, so that few of its draws need be kept."""
    model, rng = chain.target.model, np.random.default_rng(chain.seed_for("analysis"))
    draws, short = trace.draws.astype(np.float64), trace.thinned(WATCHED_DRAWS)
    watched = monitored(model, short.draws, short.log_density, chain.probes)
    weight = int(rng.integers(model.network.size))
    result = {
        **asdict(trace.statistics),
        **asdict(estimators.chain_kl(draws, rng)),
        "seconds": trace.seconds,
        "watched": watched.astype(np.float32),
        **mixing(watched[None])._asdict(),
    }
    dominant = None
    if chain.protocol == "paper":
        dominant, mixtures = _mixtures(draws, rng)
        result |= mixtures | _as_the_paper_does(draws, dominant)
        result |= accuracies(chain.target, draws, dominant, np.random.default_rng(chain.seed_for("accuracy")))
        # At 1,000 weights the curve costs a tenth of a chain, and one repeat shows its shape.
        if chain.repeat == 0:
            result["against_draws"] = _kl_against_draws(draws, rng)
    else:
        result |= _of_the_posterior(chain, draws)
    return result | _one_weight("random", draws, weight, dominant)


def measure_chain(chain: ChainJob) -> dict[str, Any]:
    return measure(chain, sample(chain))


def pool_chains(first: ChainJob, *chains: Mapping[str, Any]) -> dict[str, Any]:
    """What needs all the repeats of a setting at once. A lone chain's halves stand in for two chains."""
    halves = np.array([chain["moments_of_halves"] for chain in chains])
    parts = halves.mean(axis=1) if len(chains) > 1 else halves[0]
    symmetry, kept = _symmetry(first.target.model), [chain["kept"] for chain in chains]
    estimate, fit = estimators.symmetric_kl(symmetry, parts), symmetry.gaussian(parts.mean(axis=0))
    return {
        **accuracies(first.target, np.vstack(kept), fit, np.random.default_rng(first.seed_for("accuracy"))),
        "symmetric": estimate.shares if len(chains) > 1 else [estimate.shares.mean()],
        "symmetric_uncorrected": estimate.uncorrected,
        "weights_rhat": rhat(kept).max(),
    }
