"""The control whose answer is known: linear regression with a known noise."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.distances import distances
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.numerics.target import Target


def _with_bias(x: NDArray[np.floating]) -> Floats:
    return np.column_stack([x, np.ones(len(x))])


def known_distances(target: Target, noise: float, x: NDArray[np.floating]) -> dict[str, float]:
    """Of the best mean-field fit from the posterior. It keeps the mean and the precision's diagonal."""
    design, rows = _with_bias(target.x), _with_bias(x)
    precision = design.T @ design / noise**2 + np.diag(target.model.prior.sd**-2)
    mean = rows @ np.linalg.solve(precision, design.T @ target.y / noise**2)
    predictions = []
    for covariance in np.diag(1 / np.diag(precision)), np.linalg.inv(precision):
        spread = np.sqrt((rows @ covariance * rows).sum(axis=1, keepdims=True))
        predictions.append(ValuePrediction.normal(mean[:, None], spread, np.hypot(spread, noise)))
    return distances(predictions[0], predictions[1])
