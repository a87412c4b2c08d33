"""From a posterior to each row's prediction, its uncertainty and its score, in the user's own units."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.torch_settings import standard_torch

# Outputs held at once, so that memory does not grow with the rows.
CHUNK_VALUES = 2**21
UNSCALED = Scaling()


def _of_rows(
    posterior: Posterior, x: NDArray[np.floating], y: Floats | None, levels: Sequence[float]
) -> Prediction:
    likelihood = posterior.model.likelihood
    outputs, parameters = (
        torch.from_numpy(array.astype(np.float64)) for array in (posterior.outputs(x), posterior.parameters())
    )
    found = likelihood.predictive(outputs, parameters, y, levels)
    if y is not None:
        log_densities = likelihood.log_density(outputs, parameters, torch.from_numpy(y)).numpy()
        found["nll"] = np.log(len(log_densities)) - logsumexp(log_densities, axis=0)
        found["expected_nll"] = -log_densities.mean(axis=0)
    return found


def _unscaled(name: str, values: Floats, scaling: Scaling) -> Floats:
    if name in ("mean", "quantiles"):
        return scaling.centre + scaling.scale * values
    if name in ("spread", "sd"):
        return scaling.scale * values
    return values + np.log(scaling.scale) if name in ("nll", "expected_nll") else values


@standard_torch()
def predict(
    posterior: Posterior,
    x: NDArray[np.floating],
    y: Floats | None = None,
    scaling: Scaling = UNSCALED,
    levels: Sequence[float] = (),
) -> Prediction:
    """The likelihood's `predictive` for each row, in the units that `scaling` takes to the network's.

    Given y, a class's number or a value in those units, each row also has its `nll` under that mixture and
    its `expected_nll` over the draws.
    """
    step, y = max(1, CHUNK_VALUES // posterior.outputs(x[:1]).size), None if y is None else scaling(y)
    chunks = (slice(start, start + step) for start in range(0, len(x), step))
    parts = [_of_rows(posterior, x[rows], None if y is None else y[rows], levels) for rows in chunks]
    return {
        name: _unscaled(name, np.concatenate([part[name] for part in parts]), scaling) for name in parts[0]
    }
