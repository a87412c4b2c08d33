"""A model's log density and its gradient, as a function that numba compiles."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.kernel.compiling import compile_for
from bnnexp.numerics.kernel.program import Program, assemble, load_tile, run_steps
from bnnexp.numerics.kernel.vectors import Vector, dot, jitable
from bnnexp.numerics.model import LOG_NOISE_MEAN, LOG_NOISE_SD, Architecture, Model, WeightPrior


class Density(NamedTuple):
    """A posterior over positions, of which the program sees `shift + scale × position`."""

    program: Program
    shift: Vector
    scale: Vector
    precision: Vector  # of the position's zero-mean prior
    noise_precision: float  # 1 unless the likelihood is Gaussian with a fixed noise
    observations: int
    likelihood_constant: float  # the normalising terms
    prior_constant: float
    inverse_temperature: float


def targets_of(model: Model, y: NDArray[np.number], rows: int) -> NDArray[np.number]:
    """Labels or values as (rows, outputs), one-hot for a categorical likelihood."""
    outputs = model.architecture.sizes[-1]
    columns = outputs if model.likelihood == "gaussian" else 1
    if y.shape != (rows, columns) and not (columns == 1 and y.shape == (rows,)):
        raise ValueError(f"y must have {rows} rows of {columns} value(s), not shape {y.shape}")
    y = y.reshape(rows, columns)
    if model.likelihood in ("gaussian", "varying"):
        return y
    if model.likelihood == "bernoulli" and outputs != 1:
        raise ValueError(f"a Bernoulli likelihood takes one logit, not {outputs}")
    classes = np.arange(2 if model.likelihood == "bernoulli" else outputs)
    if not np.isin(y, classes).all():
        raise ValueError(f"labels must be whole numbers from 0 to {classes[-1]}")
    return y if model.likelihood == "bernoulli" else y == classes


def density_of(model: Model, x: NDArray[np.floating], y: NDArray[np.number]) -> Density:
    """The posterior of the model's positions."""
    prior, targets = model.prior, targets_of(model, y, len(x))
    shift, scale = np.zeros(len(prior.sd)), np.ones(len(prior.sd))
    # A dense factor is a part of the program.
    if prior.factor is not None and prior.factor.ndim == 1:
        shift, scale = shift + prior.shift, scale * prior.factor
    observations = targets.size if model.likelihood in ("gaussian", "varying") else 0
    noise = model.noise if observations and model.noise is not None else 1.0
    root_two_pi = math.sqrt(2 * math.pi)
    return Density(
        program=assemble(model.architecture, x, (model.likelihood, targets), prior),
        shift=shift,
        scale=scale,
        precision=prior.sd**-2.0,
        noise_precision=float(noise) ** -2,
        observations=observations,
        likelihood_constant=-observations * math.log(root_two_pi * noise),
        prior_constant=-float(np.log(root_two_pi * model.prior_moments()[1]).sum()),
        inverse_temperature=1 / float(model.temperature),
    )


@jitable
def log_likelihood(density: Density, position: NDArray[np.floating], gradient: NDArray[np.floating]) -> float:
    """Untempered, with its gradient written in place. It runs only compiled."""
    program, size = density.program, len(density.shift)
    memory, sums = program.memory, program.memory[program.sums[0] : program.sums[1]]
    for i in range(size):
        memory[i] = density.shift[i] + density.scale[i] * position[i]
    for i in range(len(sums)):
        sums[i] = 0.0
    fit = run_steps(program, 0, program.tile_steps[0])
    for tile in range(len(program.tiles)):
        load_tile(program, tile)
        fit += run_steps(program, program.tile_steps[0], program.tile_steps[1])
    fit += run_steps(program, program.tile_steps[1], len(program.table))

    value, weight = density.likelihood_constant, density.noise_precision
    if len(position) > size:
        log_noise = position[size]
        weight = math.exp(-2.0 * log_noise)
        value -= density.observations * log_noise
        gradient[size] = -2.0 * weight * fit - density.observations
    for i in range(size):
        gradient[i] = memory[program.slots[i]]
    for i in range(size):
        gradient[i] *= weight * density.scale[i]
    return value + weight * fit


def evaluate(density: Density, position: Vector, gradient: Vector) -> float:
    """The log density, whose gradient is written in place. It runs only compiled."""
    size, tempering = len(density.shift), density.inverse_temperature
    value = log_likelihood(density, position, gradient) + density.prior_constant
    value -= 0.5 * dot(density.precision, position, position)
    if len(position) > size:
        deviation = (position[size] - LOG_NOISE_MEAN) / LOG_NOISE_SD
        value -= 0.5 * deviation * deviation
        gradient[size] = tempering * (gradient[size] - deviation / LOG_NOISE_SD)
    for i in range(size):
        gradient[i] = tempering * (gradient[i] - density.precision[i] * position[i])
    return tempering * value


def example() -> Density:
    """Any density has the types of this one, so what is compiled for it serves all."""
    line = Model(Architecture((1, 1)), "gaussian", WeightPrior(np.ones(2)), noise=1.0)
    return density_of(line, np.zeros((1, 1)), np.zeros(1))


@cache
def _compiled_evaluate() -> Callable[..., float]:
    return compile_for(evaluate, example(), np.zeros(2), np.zeros(2))


def checked_position(model: Model, values: ArrayLike) -> Vector:
    position = np.array(values, dtype=np.float64)
    if position.shape != (model.size,):
        raise ValueError(f"a position must have shape ({model.size},), not {position.shape}")
    return position


def log_density(model: Model, x: ArrayLike, y: ArrayLike, position: ArrayLike) -> tuple[float, Vector]:
    """(log prior + log likelihood)/temperature with its normalising constants, and its gradient."""
    density, gradient = density_of(model, np.asarray(x), np.asarray(y)), np.empty(model.size)
    return _compiled_evaluate()(density, checked_position(model, position), gradient), gradient
