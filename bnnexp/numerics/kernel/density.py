"""A model's log density and its gradient, as a function that numba compiles."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.program import Program, assemble, load_tile, run_steps
from bnnexp.numerics.kernel.vectors import Vector, dot, jitable
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.likelihood import (
    LOG_NOISE_MEAN,
    LOG_NOISE_SD,
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    NormalNoise,
    VaryingNoise,
)
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior

# The operation of `pointwise` that computes each likelihood.
LIKELIHOODS: dict[type[Likelihood], str] = {
    Bernoulli: "bernoulli",
    Categorical: "categorical",
    FixedNoise: "gaussian",
    LearnedNoise: "gaussian",
    VaryingNoise: "varying",
}


def supports(model: Model) -> bool:
    """The classes must be these exactly, since a subclass may compute something else."""
    known = type(model.network) is Perceptron and type(model.prior) is GaussianPrior
    return known and type(model.likelihood) in LIKELIHOODS


class CompiledDensity(NamedTuple):
    """A posterior over positions."""

    program: Program
    precision: Vector  # of the position's zero-mean prior
    noise_precision: float  # 1 unless the likelihood is Gaussian with a fixed noise
    observations: int
    likelihood_constant: float  # the normalising terms
    prior_constant: float
    inverse_temperature: float


def observed_columns(likelihood: Likelihood, y: NDArray[np.number]) -> NDArray[np.number]:
    """Labels or values (rows,) as one column, or as one for each class of a categorical likelihood."""
    return y[:, None] == np.arange(likelihood.classes) if isinstance(likelihood, Categorical) else y[:, None]


def density_of(
    model: Model, x: NDArray[np.floating], y: NDArray[np.number], temperature: float = 1.0
) -> CompiledDensity:
    """Of a model that the kernel `supports`."""
    network, likelihood = perceptron_of(model), model.likelihood
    observed = LIKELIHOODS[type(likelihood)], observed_columns(likelihood, y)
    observations = len(y) if isinstance(likelihood, NormalNoise) else 0
    noise = likelihood.sd if isinstance(likelihood, FixedNoise) else 1.0
    root_two_pi = math.sqrt(2 * math.pi)
    return CompiledDensity(
        program=assemble(network, x, observed, model.prior),
        precision=model.prior.sd**-2.0,
        noise_precision=float(noise) ** -2,
        observations=observations,
        likelihood_constant=-observations * math.log(root_two_pi * noise),
        prior_constant=-float(np.log(root_two_pi * model.prior_moments()[1]).sum()),
        inverse_temperature=1 / float(temperature),
    )


@jitable
def log_likelihood(
    density: CompiledDensity, position: NDArray[np.floating], gradient: NDArray[np.floating]
) -> float:
    """Untempered, with its gradient written in place. It runs only compiled."""
    program, size = density.program, len(density.precision)
    memory, sums = program.memory, program.memory[program.sums[0] : program.sums[1]]
    for i in range(size):
        memory[i] = position[i]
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
        gradient[i] = weight * memory[program.slots[i]]
    return value + weight * fit


def evaluate(density: CompiledDensity, position: Vector, gradient: Vector) -> float:
    """The log density, whose gradient is written in place. It runs only compiled."""
    size, tempering = len(density.precision), density.inverse_temperature
    value = log_likelihood(density, position, gradient) + density.prior_constant
    value -= 0.5 * dot(density.precision, position, position)
    if len(position) > size:
        deviation = (position[size] - LOG_NOISE_MEAN) / LOG_NOISE_SD
        value -= 0.5 * deviation * deviation
        gradient[size] = tempering * (gradient[size] - deviation / LOG_NOISE_SD)
    for i in range(size):
        gradient[i] = tempering * (gradient[i] - density.precision[i] * position[i])
    return tempering * value


def example() -> CompiledDensity:
    """Any density has the types of this one, so what is compiled for it serves all."""
    line = Model(Perceptron((1, 1)), FixedNoise(1.0), GaussianPrior(np.ones(2)))
    return density_of(line, np.zeros((1, 1)), np.zeros(1))
