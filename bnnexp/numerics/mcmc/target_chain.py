"""Chains on a target. Around the kernel their transitions are compiled too."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.kernel import density
from bnnexp.numerics.kernel.compiling import compile_for, without_dispatch
from bnnexp.numerics.kernel.vectors import compiled_form_of
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.mcmc import adaptation, transitions
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.hamiltorch_chain import run_hamiltorch
from bnnexp.numerics.mcmc.lockstep import PlainDensity
from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.transitions import Kind, Move, State
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.prior import LearnedScales
from bnnexp.numerics.target import Target

compiled_form_of(transitions.evaluate)(density.evaluate)


@cache
def _compiled_advance() -> Callable[..., None]:
    rows, rng = np.zeros((2, 2)), np.random.default_rng(0)
    example = density.example(), State.at(rows[0], 1), Move(Kind.HMC, 1.0), rng, rows, rows
    return without_dispatch(compile_for(transitions.advance, *example))


def _random_start(model: Model, rng: np.random.Generator) -> Floats:
    """As torch starts a `Linear` layer: a draw of a deep unit prior would saturate every logit."""
    start = model.prior_moments()[0]
    bounds = model.network.fan_in**-0.5 if model.prior.factor is None else model.prior.sd
    start[: len(bounds)] = bounds * rng.uniform(-1, 1, bounds.shape)
    return start


def _prior_widths(target: Target) -> Floats:
    """A network's posterior is about as wide as its prior in most directions, and stiff in a few that turn.

    Those are no coordinates, so a measured diagonal mass does worse. But an unscaled input narrows its own
    weights, and the rows pin down the likelihood's own parameters.
    """
    model, widths = target.model, target.model.prior.sd
    if model.prior.factor is None and target.rows:
        widths = widths / model.network.input_scales(target.x)
    return np.append(widths, model.likelihood.widths(target.rows))


def new_chain(
    target: Target,
    sampler: Sampler,
    seed: int,
    start: ArrayLike | None = None,
    shared: PlainDensity | None = None,
) -> Chain:
    """A chain over the target's positions. `shared` is its density in a `lockstep`."""
    rng = np.random.default_rng(seed)
    position = _random_start(target.model, rng) if start is None else np.array(start, dtype=np.float64)
    if position.shape != (target.size,):
        raise ValueError(f"a position must have shape ({target.size},), not {position.shape}")
    posterior = shared or target.density()
    advance = _compiled_advance() if isinstance(posterior, density.CompiledDensity) else transitions.advance
    chain = Chain(advance, posterior, position, sampler, rng)
    if sampler.prior_mass:
        chain.state.inverse_mass[:] = variances = _prior_widths(target) ** 2
        if isinstance(prior := target.model.prior, LearnedScales):
            own = np.ones(target.model.likelihood.size)
            chain.suited_mass = lambda at: (
                variances * np.append(prior.variance_factors(at[: prior.size]), own)
            )
    noise = target.model.likelihood
    if isinstance(noise, MixtureNoise) and isinstance(posterior, density.CompiledDensity):
        chain.ease = lambda at, done: density.set_floor(posterior, noise.eased_floor(at[-1], done))
    return chain


def in_weights(model: Model, trace: Trace) -> Trace:
    return replace(trace, draws=model.weights(trace.draws))


def run_chain(target: Target, sampler: Sampler, seed: int, start: ArrayLike | None = None) -> Trace:
    """A whole chain of `new_chain`. Its draws are weights, followed by the likelihood's own parameters."""
    if sampler.method != "hamiltorch":
        return in_weights(target.model, adaptation.run(new_chain(target, sampler, seed, start)))
    start = _random_start(target.model, np.random.default_rng(seed)) if start is None else start
    return run_hamiltorch(target, sampler, np.asarray(start), seed)
