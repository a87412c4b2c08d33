"""A model's log density and gradient, and a network's outputs, as functions that numba compiles."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.hmc.compiling import compile_once
from bnnexp.numerics.hmc.instructions import STRIDE
from bnnexp.numerics.hmc.machine import interpret
from bnnexp.numerics.hmc.program import Program, assemble
from bnnexp.numerics.hmc.settings import LinearPrior
from bnnexp.numerics.hmc.transitions import Move, State, advance, evaluate
from bnnexp.numerics.hmc.vectors import Vector, compiled_form_of, copy, dot, jitable
from bnnexp.numerics.model import LOG_NOISE_MEAN, LOG_NOISE_SD, Architecture, Model


class Density(NamedTuple):
    """A posterior over positions, of which the program sees `shift + scale × position`."""

    program: Program
    shift: Vector
    scale: Vector
    precision: Vector  # of the position's zero-mean prior
    noise_precision: float  # 1 unless the likelihood is Gaussian with a fixed noise
    observations: int
    constant: float  # the normalising terms
    inverse_temperature: float


def check_inputs(x: NDArray[np.floating], inputs: int) -> None:
    """The kernel checks no bounds, so every shape is checked before it runs."""
    if x.ndim != 2 or x.shape[1] != inputs:
        raise ValueError(f"x must have shape (rows, {inputs}), not {x.shape}")


def _targets(model: Model, y: NDArray[np.number], rows: int) -> NDArray[np.number]:
    """Labels or values as (rows, outputs), one-hot for a categorical likelihood."""
    outputs = model.architecture.sizes[-1]
    columns = outputs if model.likelihood == "gaussian" else 1
    if y.shape != (rows, columns) and not (columns == 1 and y.shape == (rows,)):
        raise ValueError(f"y must have {rows} rows of {columns} value(s), not shape {y.shape}")
    y = y.reshape(rows, columns)
    if model.likelihood == "gaussian":
        return y
    if model.likelihood == "bernoulli" and outputs != 1:
        raise ValueError(f"a Bernoulli likelihood takes one logit, not {outputs}")
    classes = np.arange(2 if model.likelihood == "bernoulli" else outputs)
    if not np.isin(y, classes).all():
        raise ValueError(f"labels must be whole numbers from 0 to {classes[-1]}")
    return y if model.likelihood == "bernoulli" else y == classes


def density_of(
    model: Model, x: NDArray[np.floating], y: NDArray[np.number], prior: LinearPrior | None = None
) -> Density:
    """The posterior of the weights or, under a `LinearPrior`, of its z; a learned log noise comes last."""
    architecture, size = model.architecture, model.architecture.size
    check_inputs(x, architecture.sizes[0])
    targets = _targets(model, y, len(x))
    dense = None
    shift: NDArray[np.floating]
    scale: NDArray[np.floating]
    if prior is None:
        shift, scale, sd = np.zeros(size), np.ones(size), model.prior()[1][:size]
    elif prior.mean.shape != (size,) or prior.factor.ndim > 2 or prior.factor.shape[:1] != (size,):
        raise ValueError(f"the prior's mean and factor must have a row for each of the {size} weights")
    elif prior.factor.ndim == 1:
        shift, scale, sd = prior.mean, prior.factor, np.ones(size)
    else:
        rank = prior.factor.shape[1]
        shift, scale, sd, dense = np.zeros(rank), np.ones(rank), np.ones(rank), prior

    observations = targets.size if model.likelihood == "gaussian" else 0
    noise = model.noise if observations and model.noise is not None else 1.0
    log_sds = np.log(sd).sum() + observations * math.log(noise) + model.learns_noise * math.log(LOG_NOISE_SD)
    gaussians = len(sd) + observations + model.learns_noise
    return Density(
        program=assemble(architecture, x, (model.likelihood, targets), dense),
        shift=np.array(shift, dtype=np.float64),
        scale=np.array(scale, dtype=np.float64),
        precision=sd**-2.0,
        noise_precision=float(noise) ** -2,
        observations=observations,
        constant=float(-log_sds - 0.5 * gaussians * math.log(2 * math.pi)),
        inverse_temperature=1 / float(model.temperature),
    )


@jitable
def _run(program: Program, first: int, stop: int) -> float:
    return interpret(program.interpreter, program.memory, program.table[first:stop])


@jitable
def _run_tile(program: Program, tile: int) -> float:
    for column in range(program.tiles.shape[1]):
        copy(program.memory[program.data + column * STRIDE :], program.tiles[tile, column])
    return _run(program, program.tile_steps[0], program.tile_steps[1])


@compiled_form_of(evaluate)
def _evaluate(density: Density, position: Vector, gradient: Vector) -> float:
    program, size = density.program, len(density.shift)
    memory, sums = program.memory, program.memory[program.sums[0] : program.sums[1]]
    for i in range(size):
        memory[i] = density.shift[i] + density.scale[i] * position[i]
    for i in range(len(sums)):
        sums[i] = 0.0
    fit = _run(program, 0, program.tile_steps[0])
    for tile in range(len(program.tiles)):
        fit += _run_tile(program, tile)
    fit += _run(program, program.tile_steps[1], len(program.table))

    value = density.constant - 0.5 * dot(density.precision, position, position)
    weight, tempering = density.noise_precision, density.inverse_temperature
    if len(position) > size:
        log_noise = position[size]
        weight = math.exp(-2.0 * log_noise)
        deviation = (log_noise - LOG_NOISE_MEAN) / LOG_NOISE_SD
        value -= density.observations * log_noise + 0.5 * deviation * deviation
        gradient[size] = tempering * (-2.0 * weight * fit - density.observations - deviation / LOG_NOISE_SD)
    for i in range(size):
        gradient[i] = memory[program.slots[i]]
    for i in range(size):
        gradient[i] = tempering * (
            weight * density.scale[i] * gradient[i] - density.precision[i] * position[i]
        )
    return tempering * (value + weight * fit)


def _outputs(program: Program, weights: NDArray[np.float32], result: NDArray[np.float32]) -> None:
    """Write the outputs (draws, rows, outputs) of weights (draws, size)."""
    length = program.tiles.shape[2]
    for draw in range(len(weights)):
        copy(program.memory, weights[draw])
        for tile in range(len(program.tiles)):
            _run_tile(program, tile)
            rows = result[draw, tile * length : (tile + 1) * length]
            for unit in range(rows.shape[1]):
                values = program.memory[program.outputs + unit * STRIDE :]
                for row in range(len(rows)):
                    rows[row, unit] = values[row]


def _example() -> Density:
    line = Model(Architecture((1, 1)), "gaussian", (1.0,), noise=1.0)
    return density_of(line, np.zeros((1, 1)), np.zeros(1))


@cache
def compiled_advance() -> Callable[..., None]:
    """`transitions.advance` around the kernel."""
    rows = np.zeros((2, 2))
    example = _example(), State.at(rows[0], 1), Move(1.0, 1, 0.0), np.random.default_rng(0), rows, rows
    return compile_once(numba.njit, advance, tuple(map(numba.typeof, example)))


@cache
def compiled_outputs() -> Callable[..., None]:
    result = np.zeros((2, 2, 2), dtype=np.float32)
    example = _example().program, result[0], result
    return compile_once(numba.njit, _outputs, tuple(map(numba.typeof, example)))
