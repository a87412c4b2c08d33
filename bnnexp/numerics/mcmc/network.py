"""Chains on a network's posterior, compiled around the kernel."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.kernel import density
from bnnexp.numerics.kernel.compiling import compile_for, without_dispatch
from bnnexp.numerics.kernel.vectors import compiled_form_of
from bnnexp.numerics.mcmc import adaptation, transitions
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.transitions import Kind, Move, State
from bnnexp.numerics.model import Model, WeightPrior

compiled_form_of(transitions.evaluate)(density.evaluate)


@cache
def _compiled_advance() -> Callable[..., None]:
    rows, rng = np.zeros((2, 2)), np.random.default_rng(0)
    example = density.example(), State.at(rows[0], 1), Move(Kind.HMC, 1.0), rng, rows, rows
    return compile_for(transitions.advance, *example)


def _random_start(model: Model, rng: np.random.Generator) -> NDArray[np.float64]:
    """As torch starts a `Linear` layer: a draw of a deep unit prior would saturate every logit."""
    start, bounds = model.prior_moments()[0], model.prior.sd
    if model.prior.factor is None:
        bounds = WeightPrior.by_layer(model.architecture, "fan_in").sd
    start[: len(bounds)] = bounds * rng.uniform(-1, 1, bounds.shape)
    return start


def _prior_widths(model: Model, x: NDArray[np.floating]) -> NDArray[np.float64]:
    """A network's posterior is about as wide as its prior in most directions, and stiff in a few that turn.

    Those are no coordinates, so a measured diagonal mass does worse. But an unscaled input narrows its own
    weights, and the rows pin down a learned noise.
    """
    widths = model.prior_moments()[1].copy()
    if model.prior.factor is None and len(x):
        units, inputs = model.architecture.shapes[0]
        widths[: units * inputs] /= np.tile(
            np.sqrt(np.square(x, dtype=float).mean(axis=0)).clip(min=1), units
        )
    if model.learns_noise:
        widths[-1] = max(0.05, (1 + len(x)) ** -0.5)
    return widths


def new_chain(
    model: Model, x: ArrayLike, y: ArrayLike, sampler: Sampler, seed: int, start: ArrayLike | None = None
) -> Chain:
    """A chain over the model's positions, given x (rows, inputs) and y (rows,) or (rows, outputs)."""
    rng = np.random.default_rng(seed)
    position = density.checked_position(model, _random_start(model, rng) if start is None else start)
    posterior = density.density_of(model, np.asarray(x), np.asarray(y))
    chain = Chain(without_dispatch(_compiled_advance()), posterior, position, sampler, rng)
    if sampler.prior_mass:
        chain.state.inverse_mass[:] = _prior_widths(model, np.asarray(x)) ** 2
    return chain


def in_weights(model: Model, trace: Trace) -> Trace:
    return replace(trace, draws=model.weights(trace.draws))


def run_chain(
    model: Model, x: ArrayLike, y: ArrayLike, sampler: Sampler, seed: int, start: ArrayLike | None = None
) -> Trace:
    """A whole chain of `new_chain`. Its draws are weights, followed by the log noise if that is learned."""
    if sampler.method != "hamiltorch":
        return in_weights(model, adaptation.run(new_chain(model, x, y, sampler, seed, start)))
    # Imported here so that the built-in sampler never loads torch.
    from bnnexp.numerics.mcmc.hamiltorch_chain import run_hamiltorch

    start = _random_start(model, np.random.default_rng(seed)) if start is None else start
    return run_hamiltorch(model, np.asarray(x), np.asarray(y), sampler, np.asarray(start), seed)
