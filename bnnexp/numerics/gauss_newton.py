"""A network that is linearised in its weights, and the Gauss-Newton curvature of its likelihood."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg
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


def _fisher_root(model: Model, outputs: Floats) -> Floats:
    """F (rows, outputs, outputs), where FᵀF is the outputs' Fisher matrix, at a learned noise of 1."""
    identity = np.eye(outputs.shape[1])
    match model.likelihood:
        case "bernoulli":
            return np.sqrt(expit(outputs) * expit(-outputs))[..., None]
        case "categorical":
            p = softmax(outputs, axis=1)
            return np.sqrt(p)[..., None] * (identity - p[:, None])
        case "gaussian":
            return np.tile(identity / (model.noise or 1.0), (len(outputs), 1, 1))
        case "varying":
            inverse = np.exp(-LOG_NOISE_MEAN - outputs[:, 1])
            return np.column_stack([inverse, np.full(len(outputs), np.sqrt(2))])[..., None] * identity


def _scores(model: Model, outputs: Floats, y: Floats) -> Floats:
    """The log-likelihood's gradient in the outputs (rows, outputs), at a learned noise of 1."""
    match model.likelihood:
        case "bernoulli":
            return y[:, None] - expit(outputs)
        case "categorical":
            return np.eye(outputs.shape[1])[y.astype(int)] - softmax(outputs, axis=1)
        case "gaussian":
            return (y[:, None] - outputs) / (model.noise or 1.0) ** 2
        case "varying":
            inverse = np.exp(-LOG_NOISE_MEAN - outputs[:, 1])
            z = (y - outputs[:, 0]) * inverse
            return np.column_stack([z * inverse, z**2 - 1])


def _linearised(model: Model, weights: Floats, x: NDArray[np.floating]) -> tuple[Floats, Floats, Floats]:
    """`jacobian` in units of the prior's standard deviations, and G (rows × outputs, weights).

    GᵀG is the Gauss-Newton matrix in those units.
    """
    if model.prior.factor is not None:
        raise ValueError("the curvature needs a prior of independent weights")
    outputs, derivatives = jacobian(model.architecture, weights, x)
    derivatives *= model.prior.sd
    return (
        outputs,
        derivatives,
        (_fisher_root(model, outputs) @ derivatives).reshape(-1, derivatives.shape[-1]),
    )


class Quadratic(NamedTuple):
    """The log-likelihood around some weights, in units of the prior's standard deviations."""

    curvature: Floats  # (weights, weights)
    gradient: Floats
    squares: float  # the sum of the outputs' squared gradients: under a learned noise, of the residuals


def quadratic(problem: Problem, weights: Floats) -> Quadratic:
    model, size = problem.model, problem.model.architecture.size
    curvature, gradient, squares = np.zeros((size, size)), np.zeros(size), 0.0
    step = max(1, JACOBIAN_CELLS // (size * model.architecture.sizes[-1]))
    for rows in (slice(start, start + step) for start in range(0, problem.rows, step)):
        outputs, derivatives, root = _linearised(model, weights, problem.x[rows])
        scores = _scores(model, outputs, problem.y[rows].astype(np.float64))
        curvature += root.T @ root
        gradient += scores.ravel() @ derivatives.reshape(-1, size)
        squares += float(np.square(scores).sum())
    return Quadratic(curvature, gradient, squares)


def local_kl(problem: Problem, draw: Floats) -> float:
    """`meanfield_kl` in nats of the Gaussian whose precision H is the Gauss-Newton matrix plus the prior's.

    That is ½(Σᵢ log Hᵢᵢ − log det H), which no temperature changes. A learned noise is uncoupled from the
    weights in H, and adds nothing.
    """
    model = problem.model
    if problem.rows * model.architecture.sizes[-1] < model.architecture.size:
        # GGᵀ is the smaller matrix, and has the same nonzero eigenvalues.
        root = _linearised(model, draw, problem.x)[2]
        gram, diagonal = root @ root.T, np.square(root).sum(axis=0)
    else:
        gram = quadratic(problem, draw).curvature
        diagonal = np.diag(gram)
    precision = np.exp(-2 * draw[-1]) if model.learns_noise else 1.0
    factor = linalg.cholesky(np.eye(len(gram)) + precision * gram, check_finite=False)
    return float(np.log1p(precision * diagonal).sum() / 2 - np.log(np.diag(factor)).sum())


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
