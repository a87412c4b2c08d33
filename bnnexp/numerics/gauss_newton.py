"""A network that is linearised in its weights, and the Gauss-Newton curvature of its likelihood."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, softmax

from bnnexp.numerics import mlp
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import LOG_NOISE_MEAN, LOG_NOISE_SD, Architecture, Model, Problem

JACOBIAN_CELLS = 4_000_000  # held at a time
# Prior standard deviations of a learned log noise, to either side of its mean.
NOISE_REACH = 8.0


def jacobian(architecture: Architecture, weights: Floats, x: NDArray[np.floating]) -> tuple[Floats, Floats]:
    """The outputs (rows, outputs) at x (rows, inputs), and their derivatives (rows, outputs, weights)."""
    # Each row goes through a copy of the network of its own, so that its gradient stays apart.
    copies, inputs = torch.tensor(weights[: architecture.size]).expand(len(x), -1), torch.tensor(x).double()
    outputs, pull_back = mlp.linearize(architecture, copies, inputs[..., None])
    units = torch.eye(architecture.sizes[-1], dtype=torch.float64)
    derivatives = torch.stack([pull_back(unit[:, None].expand_as(outputs)) for unit in units], 1)
    return outputs[..., 0].numpy(), derivatives.numpy()


def _output_terms(model: Model, outputs: Floats, y: NDArray[np.number]) -> tuple[Floats, Floats]:
    """The log-likelihood's gradient in the outputs, and F (rows, outputs, outputs): FᵀF is its Fisher matrix.

    A learned noise is taken as 1.
    """
    identity = np.eye(outputs.shape[1])
    match model.likelihood:
        case "bernoulli":
            return y[:, None] - expit(outputs), np.sqrt(expit(outputs) * expit(-outputs))[..., None]
        case "categorical":
            p = softmax(outputs, axis=1)
            return identity[y.astype(int)] - p, np.sqrt(p)[..., None] * (identity - p[:, None])
        case "gaussian":
            noise = model.noise or 1.0
            return (y[:, None] - outputs) / noise**2, np.tile(identity / noise, (len(y), 1, 1))
        case "varying":
            inverse = np.exp(-LOG_NOISE_MEAN - outputs[:, 1])
            z, roots = (y - outputs[:, 0]) * inverse, np.column_stack([inverse, np.full(len(y), np.sqrt(2))])
            return np.column_stack([z * inverse, z**2 - 1]), roots[..., None] * identity


class Quadratic(NamedTuple):
    """The log-likelihood around some weights, in units of the prior's standard deviations."""

    curvature: Floats  # (weights, weights)
    gradient: Floats
    squares: float  # the sum of the outputs' squared gradients: under a learned noise, of the residuals


def quadratic(problem: Problem, weights: Floats) -> Quadratic:
    model, size = problem.model, problem.model.architecture.size
    if model.prior.factor is not None:
        raise ValueError("the curvature needs a prior of independent weights")
    curvature, gradient, squares = np.zeros((size, size)), np.zeros(size), 0.0
    step = max(1, JACOBIAN_CELLS // (size * model.architecture.sizes[-1]))
    for rows in (slice(start, start + step) for start in range(0, problem.rows, step)):
        outputs, derivatives = jacobian(model.architecture, weights, problem.x[rows])
        derivatives *= model.prior.sd
        scores, factor = _output_terms(model, outputs, problem.y[rows])
        whitened = (factor @ derivatives).reshape(-1, size)
        curvature += whitened.T @ whitened
        gradient += scores.ravel() @ derivatives.reshape(-1, size)
        squares += float(np.square(scores).sum())
    return Quadratic(curvature, gradient, squares)


def _noise_draws(
    values: Floats, pulls: Floats, squares: float, rows: int, count: int, rng: np.random.Generator
) -> Floats:
    """Of the log noise, from a linear model's marginal likelihood on a grid that is narrowed once."""
    low, high = LOG_NOISE_MEAN + NOISE_REACH * LOG_NOISE_SD * np.array([-1, 1])
    for _ in range(2):
        grid = np.linspace(low, high, 1000)
        variances = np.exp(2 * grid)[:, None]
        misfit = np.maximum(squares - (pulls**2 / (values + variances)).sum(axis=1), 0) / variances[:, 0]
        prior = ((grid - LOG_NOISE_MEAN) / LOG_NOISE_SD) ** 2
        log_density = -rows * grid - (np.log1p(values / variances).sum(axis=1) + misfit + prior) / 2
        likely = grid[log_density >= log_density.max() - 30]
        low, high = likely[0] - (grid[1] - grid[0]), likely[-1] + (grid[1] - grid[0])
    return rng.choice(grid, count, p=softmax(log_density))


def linearised_draws(problem: Problem, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws (count, size) of the posterior of the network linearised at `weights`, any log noise last.

    The likelihood is taken as quadratic, which a Gaussian one is. The draws centre on that model's own mode,
    one Newton step away (Antorán et al., 2022). A learned noise is integrated over, since at the joint mode
    it is the training error, and too small.
    """
    model = problem.model
    curvature, gradient, squares = quadratic(problem, weights)
    start = weights[: model.architecture.size] / model.prior.sd
    values, directions = np.linalg.eigh(curvature)
    values, pulls = values.clip(min=0), (gradient + curvature @ start) @ directions
    log_noise = np.zeros(count)
    if model.learns_noise:
        squares += float(start @ (2 * gradient + curvature @ start))
        log_noise = _noise_draws(values, pulls, squares, problem.rows, count, rng)
    noise = np.exp(log_noise)[:, None]
    precision = values + noise**2
    z = pulls / precision + noise / np.sqrt(precision) * rng.standard_normal((count, len(values)))
    draws = z @ directions.T * model.prior.sd
    return np.column_stack([draws, log_noise]) if model.learns_noise else draws
