"""The Gaussian that a network's Gauss-Newton curvature gives at one draw, and its price of mean-field."""

import numpy as np
from scipy import linalg
from scipy.special import expit, softmax

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Architecture, Model

JACOBIAN_CELLS = 4_000_000  # held at a time


def _output_factor(model: Model, outputs: Floats, draw: Floats) -> Floats:
    """F (rows, outputs, outputs), where FᵀF is the negative log-likelihood's Hessian in a row's outputs."""
    match model.likelihood:
        case "bernoulli":
            return np.sqrt(expit(outputs) * expit(-outputs))[..., None]
        case "categorical":
            p = softmax(outputs, axis=1)
            return np.sqrt(p)[..., None] * (np.eye(p.shape[1]) - p[:, None])
        case "gaussian":
            identity = np.eye(outputs.shape[1])
            return np.tile(identity / (model.noise or np.exp(draw[-1])), (len(outputs), 1, 1))
        case "varying":
            raise ValueError("the curvature of a varying noise is not implemented")


def _layers(architecture: Architecture, draw: Floats) -> list[tuple[Floats, Floats]]:
    """Each layer's matrix (outputs, inputs) and biases."""
    flat = np.split(draw[: architecture.size], np.cumsum(architecture.layer_sizes)[:-1])
    return [
        (layer[:-outputs].reshape(outputs, inputs), layer[-outputs:])
        for layer, (outputs, inputs) in zip(flat, architecture.shapes, strict=True)
    ]


def _whitened_jacobian(model: Model, draw: Floats, x: Floats) -> Floats:
    """G (rows × outputs, weights), where I + GᵀG is the curvature in units of the prior's deviations."""
    layers = _layers(model.architecture, draw)
    inputs, slopes = [x], []
    for matrix, bias in layers[:-1]:
        sums = inputs[-1] @ matrix.T + bias
        slopes.append(np.where(sums > 0, 1.0, model.architecture.slope))
        inputs.append(sums * slopes[-1])
    matrix, bias = layers[-1]
    gradient = _output_factor(model, inputs[-1] @ matrix.T + bias, draw)
    pieces: list[Floats] = []
    for matrix, _ in reversed(layers):
        by_weight = gradient[..., None] * inputs.pop()[:, None, None]
        pieces = [by_weight.reshape(*gradient.shape[:2], -1), gradient, *pieces]
        if slopes:
            gradient = gradient @ matrix * slopes.pop()[:, None]
    return np.concatenate(pieces, axis=-1).reshape(-1, model.architecture.size) * model.prior.sd


def local_kl(model: Model, draw: Floats, x: Floats) -> float:
    """`meanfield_kl` in nats of the Gaussian whose precision H is the Gauss-Newton matrix plus the prior's.

    That is ½(Σᵢ log Hᵢᵢ − log det H), which no temperature changes. A learned noise is uncoupled from the
    weights in H and adds nothing. For (leaky) ReLU networks with independent priors; x is (rows, inputs).
    """
    architecture = model.architecture
    if architecture.activation not in ("relu", "leaky") or model.prior.factor is not None:
        raise ValueError("the curvature needs a ReLU or leaky ReLU network with independent priors")
    size, outputs = architecture.size, architecture.sizes[-1]
    if len(x) * outputs < size:
        # GGᵀ is the smaller matrix, and has the same nonzero eigenvalues.
        jacobian = _whitened_jacobian(model, draw, x)
        gram, diagonal = jacobian @ jacobian.T, np.square(jacobian).sum(axis=0)
    else:
        gram, rows = np.zeros((size, size)), max(1, JACOBIAN_CELLS // (size * outputs))
        for start in range(0, len(x), rows):
            jacobian = _whitened_jacobian(model, draw, x[start : start + rows])
            gram += jacobian.T @ jacobian
        diagonal = np.diag(gram)
    factor = linalg.cholesky(np.eye(len(gram)) + gram, check_finite=False)
    return float(np.log1p(diagonal).sum() / 2 - np.log(np.diag(factor)).sum())
