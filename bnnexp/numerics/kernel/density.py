"""A model's log density and its gradient, as a function that numba compiles."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.numerics.kernel.program import Program, assemble, run_steps
from bnnexp.numerics.kernel.vectors import Vector, dot, jitable
from bnnexp.numerics.likelihoods.mixture import DENSITY_AT_0, MixtureNoise
from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.likelihoods.robust.student import LEAST_FREEDOM, StudentNoise
from bnnexp.numerics.likelihoods.varying import VaryingNoise
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import (
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    NormalNoise,
)
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import SCALE_FREEDOM, GaussianPrior, LearnedScales

# The operation of `pointwise` that computes each likelihood.
LIKELIHOODS: dict[type[Likelihood], str] = {
    Bernoulli: "bernoulli",
    Categorical: "categorical",
    FixedNoise: "gaussian",
    LearnedNoise: "gaussian",
    VaryingNoise: "varying",
    StudentNoise: "student",
    Hurdle: "hurdle",
    MixtureNoise: "mixture",
}
NOISE, FREEDOM, REACH = range(3)


def supports_the_rest(model: Model) -> bool:
    """Of a model but its network. The classes must be these exactly, since a subclass may differ."""
    return type(model.prior) in (GaussianPrior, LearnedScales) and type(model.likelihood) in LIKELIHOODS


def supports(model: Model) -> bool:
    return type(model.network) is Perceptron and supports_the_rest(model)


class CompiledDensity(NamedTuple):
    """A posterior over positions."""

    program: Program
    precision: Vector  # of the position's zero-mean prior
    groups: NDArray[np.uint32]  # of the weights that share a learned scale; empty under a Gaussian prior
    exponents: Vector  # for each group, its count of weights plus SCALE_FREEDOM
    squares: Vector  # room for each group's sum
    own_prior: tuple[float, float]  # the mean and sd of the likelihood's parameter, if it has one
    noise_precision: float  # 1 unless the likelihood is Gaussian with a fixed noise
    parameter: int  # what the likelihood's parameter is the logarithm of: NOISE, FREEDOM or REACH
    observations: int
    likelihood_constant: float  # the normalising terms
    prior_constant: float
    inverse_temperature: float


def set_floor(density: CompiledDensity, floor: float) -> None:
    """Of the likelihood's scales."""
    density.program.memory[density.program.own[0]] = floor


def observed_columns(likelihood: Likelihood, y: NDArray[np.number]) -> NDArray[np.number]:
    """Labels or values (rows,) as the columns that the likelihood's operation reads."""
    if isinstance(likelihood, MixtureNoise):
        values = torch.from_numpy(y.astype(np.float64))
        (latent, log_slope), side = likelihood.link.latent(values), likelihood.side(values)
        constant = torch.where(side == 0, log_slope + math.log(DENSITY_AT_0), 0.0)
        return torch.stack([latent, constant, side], 1).numpy()
    if isinstance(likelihood, StudentNoise):
        values = torch.from_numpy(y.astype(np.float64))
        columns = torch.stack(likelihood.link.latent(values), 1)
        if isinstance(likelihood, Hurdle):
            others = ~likelihood.has_probability(values)[:, None]
            columns = torch.hstack([columns.where(others, 0.0), others])
        return columns.numpy()
    return y[:, None] == np.arange(likelihood.classes) if isinstance(likelihood, Categorical) else y[:, None]


def _operation(likelihood: Likelihood, y: NDArray[np.number] | None) -> tuple[str, float, int]:
    """Its name, its fixed setting, and the meaning of the likelihood's parameter.

    Censoring takes time, so it is left out if y is known and has no value on a bound.
    """
    name = LIKELIHOODS[type(likelihood)]
    match likelihood:
        case MixtureNoise():
            censored = likelihood.censored if y is None else likelihood.side(torch.tensor(y).double()).any()
            return f"censored_{name}" if censored else name, likelihood.floor, REACH
        case StudentNoise():
            return name, likelihood.floor, FREEDOM
        case VaryingNoise(cap=float(cap)):
            return name, 1 / cap, NOISE
    return name, 0.0, NOISE


def density_of(
    model: Model,
    x: NDArray[np.floating],
    y: NDArray[np.number],
    temperature: float = 1.0,
    reloaded: bool = False,
) -> CompiledDensity:
    """Of a model that the kernel `supports`, or with any other network for `given_outputs`.

    It is `reloaded` if other rows will take the place of these.
    """
    network, likelihood, prior = model.network, model.likelihood, model.prior
    operation, setting, parameter = _operation(likelihood, None if reloaded else y)
    program = assemble(network, x, (operation, observed_columns(likelihood, y)), prior)
    program.memory[program.own[0]] = setting
    noise = likelihood.sd if isinstance(likelihood, FixedNoise) else 1.0
    root_two_pi = math.sqrt(2 * math.pi)
    groups = prior.groups if isinstance(prior, LearnedScales) else np.empty(0, dtype=np.int64)
    exponents = np.bincount(groups).astype(np.float64) + SCALE_FREEDOM
    constant = -float(np.log(root_two_pi * model.prior_moments()[1]).sum())
    return CompiledDensity(
        program=program,
        precision=prior.sd**-2.0,
        groups=groups.astype(np.uint32),
        exponents=exponents,
        squares=np.zeros(len(exponents)),
        own_prior=(float(sum(likelihood.prior_means)), float(sum(likelihood.prior_sds))),
        noise_precision=float(noise) ** -2,
        parameter=parameter,
        observations=len(y),
        likelihood_constant=-len(y) * math.log(root_two_pi * noise) * isinstance(likelihood, NormalNoise),
        prior_constant=constant + (prior.constant if isinstance(prior, LearnedScales) else 0.0),
        inverse_temperature=1 / float(temperature),
    )


@jitable
def _student_constant(freedom: float) -> float:
    return math.lgamma((freedom + 1.0) / 2.0) - math.lgamma(freedom / 2.0) - 0.5 * math.log(math.pi * freedom)


@jitable
def noise_precision(density: CompiledDensity, position: NDArray[np.floating]) -> float:
    """The factor that the likelihood's operation leaves out."""
    size = len(density.precision)
    learned = density.parameter == NOISE and len(position) > size
    return math.exp(-2.0 * position[size]) if learned else density.noise_precision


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
    freedom = 0.0
    if density.parameter == FREEDOM:
        memory[program.own[0] + 1] = freedom = LEAST_FREEDOM + math.exp(position[size])
    elif density.parameter == REACH:
        memory[program.own[0] + 1] = math.exp(position[size])
    fit = run_steps(program, 0, len(program.table))

    value, weight = density.likelihood_constant, noise_precision(density, position)
    if density.parameter == FREEDOM:
        # numba has no digamma function, and in double precision a central difference is as good.
        slope = (_student_constant(1.001 * freedom) - _student_constant(0.999 * freedom)) / (0.002 * freedom)
        by_freedom, count = memory[program.own[1]], memory[program.own[1] + 1]
        value += count * _student_constant(freedom)
        gradient[size] = (by_freedom + count * slope) * (freedom - LEAST_FREEDOM)
    elif density.parameter == REACH:
        gradient[size] = memory[program.own[1]]
    elif len(position) > size:
        log_noise = position[size]
        value -= density.observations * log_noise
        gradient[size] = -2.0 * weight * fit - density.observations
    for i in range(size):
        gradient[i] = weight * memory[program.slots[i]]
    return value + weight * fit


@jitable
def _add_learned_scales(density: CompiledDensity, position: Vector, gradient: Vector) -> float:
    """The log density of `LearnedScales` without its constant. Its gradient is added in place."""
    groups, squares, value = density.groups, density.squares, 0.0
    for group in range(len(squares)):
        squares[group] = SCALE_FREEDOM
    for i in range(len(groups)):
        squares[groups[i]] += density.precision[i] * position[i] * position[i]
    for group in range(len(squares)):
        value -= 0.5 * density.exponents[group] * math.log(squares[group])
        squares[group] = density.exponents[group] / squares[group]
    for i in range(len(groups)):
        gradient[i] -= squares[groups[i]] * density.precision[i] * position[i]
    return value


def evaluate(density: CompiledDensity, position: Vector, gradient: Vector) -> float:
    """The log density, whose gradient is written in place. It runs only compiled."""
    size, tempering, gaussian = len(density.precision), density.inverse_temperature, 1.0
    value = log_likelihood(density, position, gradient) + density.prior_constant
    if len(density.groups):
        value, gaussian = value + _add_learned_scales(density, position, gradient), 0.0
    else:
        value -= 0.5 * dot(density.precision, position, position)
    if len(position) > size:
        deviation = (position[size] - density.own_prior[0]) / density.own_prior[1]
        value -= 0.5 * deviation * deviation
        gradient[size] = tempering * (gradient[size] - deviation / density.own_prior[1])
    for i in range(size):
        gradient[i] = tempering * (gradient[i] - gaussian * density.precision[i] * position[i])
    return tempering * value


def example() -> CompiledDensity:
    """Any density has the types of this one, so what is compiled for it serves all."""
    line = Model(Perceptron((1, 1)), FixedNoise(1.0), GaussianPrior(np.ones(2)))
    return density_of(line, np.zeros((1, 1)), np.zeros(1))
