"""From a posterior to each row's prediction, its uncertainty and its score, in the target's own units."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import LOG_NOISE_MEAN
from bnnexp.numerics.quantiles import mixture_quantile
from bnnexp.numerics.scaling import Scaling

Prediction = dict[str, Floats]

# Outputs held at once, so that memory does not grow with the rows.
CHUNK_VALUES = 2**21
UNSCALED = Scaling()


def _of_classes(log_probabilities: Floats, y: Floats | None) -> Iterator[tuple[str, Floats]]:
    probabilities = np.exp(log_probabilities)
    yield "mean", probabilities.mean(axis=0)
    yield "spread", probabilities.std(axis=0)
    if y is not None:
        yield from _losses(log_probabilities[:, np.arange(len(y)), y.astype(np.intp)])


def _of_values(
    values: Floats, noise: Floats, y: Floats | None, levels: Sequence[float]
) -> Iterator[tuple[str, Floats]]:
    """`values` is (draws, rows), and `noise` broadcasts to it."""
    variance = values.var(axis=0)
    yield "mean", values.mean(axis=0)[:, None]
    yield "spread", np.sqrt(variance)[:, None]
    yield "sd", np.sqrt(variance + np.mean(noise**2, axis=0))[:, None]
    if len(levels):
        yield "quantiles", np.column_stack([mixture_quantile(values, noise, level) for level in levels])
    if y is not None:
        z = (y - values) / noise
        yield "quantile", special.ndtr(z).mean(axis=0)
        yield from _losses(-(z**2) / 2 - np.log(noise * np.sqrt(2 * np.pi)))


def _losses(log_densities: Floats) -> Iterator[tuple[str, Floats]]:
    yield "nll", np.log(len(log_densities)) - special.logsumexp(log_densities, axis=0)
    yield "expected_nll", -log_densities.mean(axis=0)


def _of_rows(
    posterior: Posterior, x: NDArray[np.floating], y: Floats | None, target: Scaling, levels: Sequence[float]
) -> Prediction:
    model, outputs = posterior.model, posterior.outputs(x).astype(np.float64)
    match model.likelihood:
        case "bernoulli":
            return dict(_of_classes(special.log_expit(np.concatenate([-outputs, outputs], axis=-1)), y))
        case "categorical":
            return dict(_of_classes(special.log_softmax(outputs, axis=-1), y))
        case "gaussian":
            noise = (
                np.exp(posterior.log_noise(), dtype=float) if model.learns_noise else np.array([model.noise])
            )
            values = target.centre + target.scale * outputs[..., 0]
            return dict(_of_values(values, target.scale * noise[:, None], y, levels))
        case "varying":
            values = target.centre + target.scale * outputs[..., 0]
            return dict(
                _of_values(values, target.scale * np.exp(LOG_NOISE_MEAN + outputs[..., 1]), y, levels)
            )


def predict(
    posterior: Posterior,
    x: NDArray[np.floating],
    y: Floats | None = None,
    target: Scaling = UNSCALED,
    levels: Sequence[float] = (),
) -> Prediction:
    """`mean` and `spread` (rows, classes or 1) of each probability, or of the noise-free function.

    A regression also has `sd`, which adds the noise, and the `quantiles` (rows, levels) of the mixture of
    the draws. Given y, a class's number or a value in the target's units, each row has its `nll` under that
    mixture and its `expected_nll` over the draws; and in a regression its `quantile` in the mixture.
    """
    step = max(1, CHUNK_VALUES // posterior.outputs(x[:1]).size)
    chunks = (slice(start, start + step) for start in range(0, len(x), step))
    parts = [_of_rows(posterior, x[rows], None if y is None else y[rows], target, levels) for rows in chunks]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
