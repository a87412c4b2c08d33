"""From draws of the weights to each row's prediction and its uncertainty, in the target's own units."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from bnnexp.experiments.meanfield_cost.dataset import Dataset
from bnnexp.numerics.hmc.network import predict
from bnnexp.numerics.model import Model

Arrays = dict[str, NDArray[np.float64]]

# Outputs held at once, so that memory does not grow with the rows.
CHUNK_VALUES = 2**21


def _outputs(
    model: Model, weights: NDArray[np.float32], x: NDArray[np.float32]
) -> Iterator[NDArray[np.float64]]:
    """Log probabilities or the function's values, (draws, some rows, classes or 1)."""
    step = max(1, CHUNK_VALUES // (len(weights) * model.architecture.sizes[-1]))
    for start in range(0, len(x), step):
        raw = predict(model.architecture, weights, x[start : start + step]).astype(np.float64)
        if model.likelihood == "bernoulli":
            yield special.log_expit(np.concatenate([-raw, raw], axis=-1))
        else:
            yield special.log_softmax(raw, axis=-1) if model.likelihood == "categorical" else raw


def _noise(model: Model, weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """(draws, 1)."""
    if model.noise is None:
        return np.exp(weights[:, -1:].astype(np.float64))
    return np.full((len(weights), 1), model.noise)


def moments(model: Model, weights: NDArray[np.float32], data: Dataset, x: NDArray[np.float32]) -> Arrays:
    """`mean` and `spread` (rows, classes or 1) of each probability or of the noise-free function.

    A regression also has `sd`, which adds the noise.
    """
    regression = model.likelihood == "gaussian"
    parts = []
    for outputs in _outputs(model, weights, x):
        values = outputs if regression else np.exp(outputs)
        parts.append((values.mean(axis=0), values.std(axis=0)))
    mean, spread = map(np.concatenate, zip(*parts, strict=True))
    if not regression:
        return {"mean": mean, "spread": spread}
    centre, scale = data.scaling.centre, data.scaling.scale
    sd = np.sqrt(spread**2 + np.mean(_noise(model, weights) ** 2))
    return {"mean": centre + scale * mean, "spread": scale * spread, "sd": scale * sd}


def scores(model: Model, weights: NDArray[np.float32], data: Dataset) -> Arrays:
    """Each test row's `nll` under the mixture of the draws, and for a regression its `quantile` in it."""
    nll, quantiles, done = [], [], 0
    for outputs in _outputs(model, weights, data.test_x):
        y = data.test_y[done : done + outputs.shape[1]]
        done += len(y)
        if model.likelihood == "gaussian":
            noise = _noise(model, weights)
            z = (y - outputs[..., 0]) / noise
            log_densities = stats.norm.logpdf(z) - np.log(noise * data.scaling.scale)
            quantiles.append(special.ndtr(z).mean(axis=0))
        else:
            log_densities = outputs[:, np.arange(len(y)), y.astype(np.intp)]
        nll.append(np.log(len(weights)) - special.logsumexp(log_densities, axis=0))
    return {"nll": np.concatenate(nll)} | ({"quantile": np.concatenate(quantiles)} if quantiles else {})


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def compared(model: Model, weights: NDArray[np.float32], data: Dataset, prefix: str = "") -> Arrays:
    """What two posteriors are compared by: the moments on the test rows, and on the shifted rows."""
    shifted = _prefixed("shifted_", moments(model, weights, data, data.shifted_x))
    return _prefixed(prefix, moments(model, weights, data, data.test_x) | shifted)


def summarise(model: Model, weights: NDArray[np.float32], data: Dataset) -> Arrays:
    """All that the tables need of draws (draws, size)."""
    grid = moments(model, weights, data, data.grid_x) if len(data.grid_x) else {}
    return compared(model, weights, data) | scores(model, weights, data) | _prefixed("grid_", grid)
