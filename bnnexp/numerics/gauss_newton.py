"""A network that is linearised in its weights, and the Gauss-Newton curvature of its likelihood."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import softmax

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, LOG_NOISE_SD, LearnedNoise
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.target import Target
from bnnexp.numerics.target.autograd import value_and_gradient

JACOBIAN_CELLS = 4_000_000  # held at a time
# Prior standard deviations of a learned log noise, to either side of its mean.
NOISE_REACH = 8.0


def jacobian(
    network: Network, weights: NDArray[np.floating], x: NDArray[np.floating]
) -> tuple[Floats, Floats]:
    """The outputs (rows, outputs) at x (rows, inputs), and their derivatives (rows, outputs, weights)."""
    # Each row goes through a copy of the network of its own, so that its gradient stays apart.
    copies = torch.tensor(weights[: network.size]).expand(len(x), -1).requires_grad_()
    outputs = network.forward(copies, torch.tensor(x).double()[:, None])[:, 0]
    derivatives = [torch.autograd.grad(total, copies, retain_graph=True)[0] for total in outputs.sum(0)]
    return outputs.detach().numpy(), torch.stack(derivatives, 1).numpy()


def _linearised(
    model: Model, draw: NDArray[np.floating], x: NDArray[np.floating]
) -> tuple[Floats, Floats, Floats]:
    """`jacobian` by the prior's coordinates, in units of their `sd`, and G (rows × outputs, coordinates).

    GᵀG is the Gauss-Newton matrix in those units. A draw is the weights and the likelihood's parameters.
    """
    outputs, derivatives = jacobian(model.network, draw, x)
    derivatives = model.prior.pull_back(derivatives)
    fisher_root = model.likelihood.fisher_root(
        torch.tensor(outputs), torch.tensor(draw[model.network.size :])
    )
    return outputs, derivatives, (fisher_root.numpy() @ derivatives).reshape(-1, model.prior.size)


class Quadratic(NamedTuple):
    """The log-likelihood around a draw, over the prior's coordinates in units of their `sd`."""

    curvature: Floats  # (coordinates, coordinates)
    gradient: Floats
    squares: float  # the sum of the outputs' squared gradients: at a noise of 1, of the residuals


def quadratic(target: Target, draw: NDArray[np.floating]) -> Quadratic:
    model, size = target.model, target.model.prior.size
    curvature, gradient, squares = np.zeros((size, size)), np.zeros(size), 0.0
    parameters = torch.tensor(draw[model.network.size :])
    step = max(1, JACOBIAN_CELLS // (model.network.size * model.network.outputs))
    for rows in (slice(start, start + step) for start in range(0, target.rows, step)):
        outputs, derivatives, root = _linearised(model, draw, target.x[rows])
        y = torch.tensor(target.y[rows]).double()
        log_density = partial(model.likelihood.log_density, parameters=parameters, y=y)
        scores = value_and_gradient(log_density, torch.tensor(outputs))[1].numpy()
        curvature += root.T @ root
        gradient += scores.ravel() @ derivatives.reshape(-1, size)
        squares += float(np.square(scores).sum())
    return Quadratic(curvature, gradient, squares)


def local_kl(target: Target, draw: NDArray[np.floating]) -> float:
    """`meanfield_kl` in nats of the Gaussian whose precision H is the Gauss-Newton matrix plus the prior's.

    That is ½(Σᵢ log Hᵢᵢ − log det H), which no temperature changes. A learned noise is uncoupled from the
    weights in H, and adds nothing.
    """
    model = target.model
    if target.rows * model.network.outputs < model.prior.size:
        # GGᵀ is the smaller matrix, and has the same nonzero eigenvalues.
        root = _linearised(model, draw, target.x)[2]
        gram, diagonal = root @ root.T, np.square(root).sum(axis=0)
    else:
        gram = quadratic(target, draw).curvature
        diagonal = np.diag(gram)
    factor = linalg.cholesky(np.eye(len(gram)) + gram, check_finite=False)
    return float(np.log1p(diagonal).sum() / 2 - np.log(np.diag(factor)).sum())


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


def linearised_draws(
    target: Target, mode: Floats, count: int, rng: np.random.Generator
) -> NDArray[np.floating]:
    """Draws of the posterior of the network linearised at the position `mode`, as `Model.weights` gives them.

    The likelihood and the prior are taken as quadratic, which Gaussian ones are. The draws centre on that
    model's own mode, one Newton step away (Antorán et al., 2022). A learned noise is integrated over, since
    at the joint mode it is the training error, and too small. Any other parameters keep their mode.
    """
    z, parameters = np.split(mode, [target.model.prior.size])
    prior, z = target.model.prior.near(z)
    model = replace(target.model, prior=prior)
    learns_noise = type(model.likelihood) is LearnedNoise
    at = model.weights(np.append(z, 0.0 if learns_noise else parameters))
    curvature, gradient, squares = quadratic(replace(target, model=model), at)
    start = z / prior.sd
    values, directions = np.linalg.eigh(curvature)
    values, pulls = values.clip(min=0), (gradient + curvature @ start) @ directions
    own, noise = np.tile(parameters, (count, 1)), np.ones(1)
    if learns_noise:
        squares += float(start @ (2 * gradient + curvature @ start))
        own = _noise_draws(values, pulls, squares, target.rows, count, rng)[:, None]
        noise = np.exp(own)
    precision = values + noise**2
    draws = pulls / precision + noise / np.sqrt(precision) * rng.standard_normal((count, len(values)))
    return model.weights(np.column_stack([draws @ directions.T * prior.sd, own]))
