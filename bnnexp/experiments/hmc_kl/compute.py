"""One unit for each chain, which samples it and measures it, and one for Figure 2."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.datasets import make_moons

from bnnexp.errors import UserError
from bnnexp.experiments.hmc_kl.estimators import chain_kl, evenly_spaced, fitted_kl, mode_evidence, single_kl
from bnnexp.experiments.hmc_kl.protocols import ChainJob, chains
from bnnexp.inference.convergence import mixing, monitored
from bnnexp.numerics.gaussian import Floats, Gaussian, meanfield_kl, meanfield_variances
from bnnexp.numerics.kernel.outputs import predict
from bnnexp.numerics.mcmc.hamiltorch_backend import require_hamiltorch
from bnnexp.numerics.mcmc.network import run_chain
from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mixture import RIDGE, best_mixture
from bnnexp.numerics.model import Architecture, Model, WeightPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.surrogates import matched_gaussian, shifted_apart
from bnnexp.runner.unit import Plan, Unit

if TYPE_CHECKING:
    from bnnexp.experiments.hmc_kl.config import Config

# Inputs at which predictions are watched for mixing: a grid over the moons and the space between them.
PROBES = np.array([(x, y) for x in (-1.0, 0.0, 1.0, 2.0) for y in (-0.5, 0.25, 1.0)])
# Long chains are thinned to these counts for what does not need every draw.
WATCHED_DRAWS = 1000
MODE_DRAWS = 4000
HALVINGS = 4  # of the chain, for the KL against the number of draws


def moons() -> tuple[Floats, Floats]:
    return make_moons(500, noise=0.1, random_state=0)


def _kl_against_draws(draws: Floats, rng: np.random.Generator) -> Floats:
    """Rows of (draws, KL, null) for the first half of the chain, its first quarter, and so on."""
    starts = [draws[: len(draws) >> halvings] for halvings in range(HALVINGS, 0, -1)]
    return np.array([(len(s), single_kl(s), single_kl(shifted_apart(s, rng))) for s in starts if len(s) > 1])


def _mixtures(draws: Floats, weight: int, rng: np.random.Generator) -> dict[str, Any]:
    """The mixture that BIC picks for the draws, and for a unimodal control."""
    seed = int(rng.integers(2**32))
    mixture, control = best_mixture(draws, seed), best_mixture(matched_gaussian(draws, rng), seed)
    dominant = mixture.dominant()
    return {
        "components": len(mixture.weights),
        "dominant_weight": mixture.weights.max(),
        "dominant_kl": fitted_kl(dominant),
        "dominant_marginal": (dominant.mean[weight], dominant.sd[weight]),
        "control_components": len(control.weights),
        "mixtures_converged": mixture.converged and control.converged,
    }


def measure(chain: ChainJob, trace: Trace) -> dict[str, Any]:
    """All that the tables need of a chain, so that its draws need not be kept."""
    model, rng = chain.model, np.random.default_rng(chain.seed_for("analysis"))
    draws = trace.draws.astype(np.float64)
    thinned = evenly_spaced(draws, WATCHED_DRAWS)
    watched = evenly_spaced(monitored(model, trace.draws, trace.log_density, PROBES), WATCHED_DRAWS)
    weight = int(rng.integers(model.size))
    result = {
        **asdict(trace.statistics),
        **asdict(chain_kl(draws, rng)),
        **_mixtures(draws if chain.protocol == "paper" else thinned, weight, rng),
        "seconds": trace.seconds,
        "watched": watched.astype(np.float32),
        **mixing(watched[None])._asdict(),
        "weight": weight,
        "weight_draws": thinned[:, weight].astype(np.float32),
        "single_marginal": (draws[:, weight].mean(), np.sqrt(draws[:, weight].var() + RIDGE)),
    }
    if chain.protocol == "controlled":
        result["modes_p_value"], result["untested_weights"] = mode_evidence(evenly_spaced(draws, MODE_DRAWS))
    # At 1,000 weights the curve costs a tenth of a chain, and one repeat shows its shape.
    if chain.protocol == "controlled" or chain.repeat == 0:
        result["against_draws"] = _kl_against_draws(draws, rng)
    return result


def measure_chain(chain: ChainJob) -> dict[str, Any]:
    return measure(chain, run_chain(chain.model, *moons(), chain.sampler, chain.seed_for("sampling")))


def two_weight_posterior(seed: int) -> dict[str, Any]:
    """Logistic regression on the first input of 20 rows: its density on a grid, and the fits to a chain."""
    x, y = moons()
    x, y = x[:20, :1] + 1, y[:20]  # off centre, so that the weight and the bias trade off
    model = Model(Architecture((1, 1)), "bernoulli", WeightPrior(np.full(2, 3.0)))
    sampler = Sampler("hmc", warmup=200, draws=10_000, steps=10, jitter=0.5)
    fit = Gaussian.fit(run_chain(model, x, y, sampler, seed_from("two weights", seed)).draws)
    axes = np.linspace(fit.mean - 3.5 * fit.sd, fit.mean + 3.5 * fit.sd, 71).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    logits = predict(model.architecture, grid, x)[..., 0]
    log_density = log_expit(logits * (2 * y - 1)).sum(axis=1) - np.square(grid / model.prior.sd).sum(1) / 2
    return {
        "grid": grid,
        "mass": softmax(log_density),
        "mean": fit.mean,
        "full": fit.covariance,
        "meanfield": np.diag(meanfield_variances(fit.covariance)),
        "kl": meanfield_kl(fit.covariance),
    }


def _unit(chain: ChainJob) -> Unit:
    sampler, size = chain.sampler, chain.model.size
    steps = 500 if sampler.method == "nuts" else sampler.steps
    gradient_seconds = 2e-3 if sampler.method == "hamiltorch" else 2e-6 + 3e-8 * size
    sampling = (sampler.warmup + sampler.draws * sampler.thin) * steps * gradient_seconds
    setting = f"slope={chain.slope:g}" if chain.protocol == "paper" else f"prior={chain.prior}"
    return Unit(
        measure_chain,
        chain,
        f"{chain.protocol} chain depth={chain.depth} {setting} repeat={chain.repeat}",
        seconds=sampling + 0.3 + 1e-9 * sampler.draws * size**2,
        memory=8 * size * (6 * sampler.draws + 16 * size),
    )


def plan(config: "Config") -> Plan:
    notes, libraries = [], {}
    if config.sampler == "hamiltorch":
        if "paper" not in config.protocol:
            raise UserError(
                "hamiltorch has no jittered step, which protocol=controlled needs. Use sampler=hmc or nuts."
            )
        libraries["hamiltorch"] = require_hamiltorch()
        if "controlled" in config.protocol:
            notes.append("hamiltorch has no jittered step, so the controlled chains use the built-in HMC.")
    if "controlled" in config.protocol and 0 not in config.slope:
        notes.append("slope applies to the paper protocol; the controlled networks are ReLU.")
    jobs = [replace(job, backend=libraries.get(job.sampler.method, "")) for job in chains(config)]
    units = [*map(_unit, jobs), Unit(two_weight_posterior, config.seed, "Figure 2", 0.1)]
    return Plan(units, notes=notes, libraries=libraries)
