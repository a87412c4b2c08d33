"""Sampling a network's posterior on the compiled kernel, and predicting from the draws."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.hmc.chain import Chain
from bnnexp.numerics.hmc.diagnostics import ess
from bnnexp.numerics.hmc.kernel import check_inputs, compiled_advance, compiled_outputs, density_of
from bnnexp.numerics.hmc.program import assemble
from bnnexp.numerics.hmc.settings import LinearPrior, Sampler, Trace, Until
from bnnexp.numerics.hmc.transitions import GRADIENT, Move, State
from bnnexp.numerics.model import LOG_NOISE_MEAN, Architecture, Model


def predict(architecture: Architecture, draws: ArrayLike, x: ArrayLike) -> NDArray[np.float32]:
    """Raw outputs: draws (..., size) and x (rows, inputs) -> (..., rows, outputs).

    A last coordinate beyond the network's, which is a learned noise, is ignored.
    """
    draws, x = np.asarray(draws), np.asarray(x)
    check_inputs(x, architecture.sizes[0])
    if draws.shape[-1] - architecture.size not in (0, 1):
        raise ValueError(f"a draw must have {architecture.size} weights, not {draws.shape[-1]}")
    weights = np.require(draws[..., : architecture.size], np.float32, ["C", "W"]).reshape(
        -1, architecture.size
    )
    result = np.empty((len(weights), len(x), architecture.sizes[-1]), dtype=np.float32)
    compiled_outputs()(assemble(architecture, x), weights, result)
    return result.reshape(*draws.shape[:-1], *result.shape[1:])


def log_density(
    model: Model, x: ArrayLike, y: ArrayLike, position: ArrayLike, prior: LinearPrior | None = None
) -> tuple[float, NDArray[np.float64]]:
    """(log prior + log likelihood)/temperature with its normalising constants, and its gradient."""
    density = density_of(model, np.asarray(x), np.asarray(y), prior)
    state = State.at(_position(position, len(density.shift) + model.learns_noise), 1)
    no_rows = np.empty((0, 0))
    compiled_advance()(density, state, Move(0.0, 0, 0.0), np.random.default_rng(0), no_rows, no_rows)
    return float(state.log_density[0]), state.point[GRADIENT]


def _position(values: ArrayLike, size: int) -> NDArray[np.float64]:
    position = np.asarray(values, dtype=np.float64)
    if position.shape != (size,):
        raise ValueError(f"a position must have shape ({size},), not {position.shape}")
    return position


def _random_start(model: Model, prior: LinearPrior | None, rng: np.random.Generator) -> NDArray[np.float64]:
    """As torch starts a `Linear` layer: a draw of a deep unit prior would saturate every logit."""
    if prior:
        start = rng.uniform(-1, 1, prior.factor.shape[-1:])
    else:
        architecture = model.architecture
        bounds = np.repeat([inputs**-0.5 for _, inputs in architecture.shapes], architecture.layer_sizes)
        start = bounds * rng.uniform(-1, 1, bounds.shape)
    return np.append(start, LOG_NOISE_MEAN) if model.learns_noise else start


def _in_weights(trace: Trace, prior: LinearPrior | None) -> Trace:
    if prior is None:
        return trace
    z, noise = np.split(trace.draws, [prior.factor.shape[-1]], axis=1)
    return dataclasses.replace(trace, draws=np.hstack([prior.weights(z), noise], dtype=np.float32))


def monitored(model: Model, trace: Trace, x: ArrayLike) -> NDArray[np.float64]:
    """What mixing is judged by, (draws, quantities): each prediction at x, and then the log density.

    Classes are predicted as log probabilities, since a shift of all logits changes nothing.
    """
    values = predict(model.architecture, trace.draws, x).astype(np.float64)
    if model.likelihood == "categorical":
        values -= np.logaddexp.reduce(values, axis=-1, keepdims=True)
    return np.column_stack([values.reshape(len(values), -1), trace.log_density])


def run_chain(
    model: Model,
    x: ArrayLike,
    y: ArrayLike,
    sampler: Sampler,
    seed: int,
    *,
    prior: LinearPrior | None = None,
    until: Until | None = None,
    start: ArrayLike | None = None,
) -> Trace:
    """One chain on the posterior given x (rows, inputs) and y (rows,), or (rows, outputs) of a regression.

    The draws are weights, followed by the log noise if it is learned. Under a `LinearPrior` the chain moves
    in z, to which `start` and the log density then refer. With `until`, there are still `sampler.draws`
    draws, spread evenly over a longer chain.
    """
    x, y, rng = np.asarray(x), np.asarray(y), np.random.default_rng(seed)
    density = density_of(model, x, y, prior)
    start = _random_start(model, prior, rng) if start is None else start
    position = _position(start, len(density.shift) + model.learns_noise)
    if sampler.method == "hamiltorch":
        if prior or until:
            raise ValueError("hamiltorch takes neither a LinearPrior nor Until")
        # Imported here so that the built-in sampler never loads torch.
        from bnnexp.numerics.hmc.hamiltorch_chain import run_hamiltorch

        return run_hamiltorch(model, x, y, sampler, position, seed)

    chain = Chain(compiled_advance(), density, position, sampler, rng)
    if until is None:
        return _in_weights(chain.run(np.float32), prior)

    def enough(trace: Trace) -> bool:
        values = monitored(model, _in_weights(trace, prior), until.x)
        return all(ess(column[None]) >= until.ess for column in values.T[::-1])

    return _in_weights(chain.run_until(enough, until.gradients, np.float32), prior)
